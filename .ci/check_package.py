"""Installs the package from a wheel and from git, and uses it outside the checkout: `make check-package`.

Each install gets an environment of its own. The dependencies are borrowed from this one, which saves a
download of several gigabytes, and pip checks the package's requirements against them.
"""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import tomllib
import venv
from pathlib import Path

import psutil
import pytest
import requests
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
GENERATE = "from recsys.datasets.movies.generated import *; write_movielens(generate_movielens(), 'ratings')"


class Install:
    """A new environment, and an empty folder and home directory to use it from."""

    def __init__(self, folder):
        venv.create(folder / "venv", symlinks=True)
        self.bin, self.folder, self.home = folder / "venv" / "bin", folder / "elsewhere", folder / "home"
        self.folder.mkdir()
        self.home.mkdir()
        # A folder named in a .pth file is not searched for .pth files, so the editable install stays unseen.
        (self.site,) = folder.glob("venv/lib/*/site-packages")
        (self.site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        unset = ("RECSYS_", "STREAMLIT_", "XDG_", "PYTHONPATH", "DISPLAY")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(unset)}

    def options(self):
        user = {"HOME": str(self.home), "RECSYS_OFFLINE": "1", "BROWSER": "true"}
        return {"cwd": self.folder, "env": self.environment | user, "stdin": subprocess.DEVNULL, "text": True}

    def pip(self, *words):
        python = self.bin / "python"
        subprocess.run([python, "-m", "pip", *words], cwd=self.folder, env=self.environment, check=True)

    def run(self, program, *words):
        return subprocess.check_output([self.bin / program, *words], **self.options())


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    install = Install(tmp_path_factory.mktemp(request.param))
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        # Built from a copy, so that nothing left in build/ by an earlier build can slip in.
        copy = install.home / "source"
        made = (".venv", ".git", ".*_cache", ".hypothesis", "__pycache__", "pytest-cache-*", "build", "data")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*made))
        install.pip("wheel", "--no-deps", "--wheel-dir", install.home, copy)
        shutil.rmtree(copy)
        (source,) = install.home.glob("*.whl")
    install.pip("install", "--no-deps", "--ignore-installed", source)
    install.pip("install", "--no-index", "wide-deep-recsys")
    install.run("python", "-c", GENERATE)
    install.run("recsys", "train", "movielens", "--data", "ratings", "--name", "packaged", "--epochs", "1")
    return install


def test_it_holds_every_tracked_file_of_its_packages_and_no_other_package(installed):
    tracked = subprocess.check_output(["git", "ls-files", "recsys", "features"], cwd=ROOT, text=True).split()
    assert [name for name in tracked if not (installed.site / name).is_file()] == []
    assert {path.parent.name for path in installed.site.glob("*/*.py")} == {"recsys", "features"}
    assert installed.run("python", "-c", "import recsys; print(recsys.__file__)").startswith(
        str(installed.site)
    )


def test_it_recommends_from_a_workspace_in_the_users_data_folder(installed):
    header, *rows = installed.run("recsys", "recommend", "--user", "1", "--format", "csv").splitlines()
    assert header.startswith("userId,movieId,rank,title")
    assert len(rows) == 10
    assert list(installed.home.rglob("recsys/runs/packaged.npz"))
    assert [path.name for path in installed.folder.iterdir()] == ["ratings"]


def test_mypy_sees_its_types(installed, tmp_path):
    """The program marks each mistake that mypy must find, and an unused mark is an error too."""
    program = shutil.copy(ROOT / "tests" / "typed_program.py", tmp_path)
    command = [sys.executable, "-m", "mypy", "--strict", "--python-executable", installed.bin / "python"]
    result = subprocess.run([*command, program], cwd=tmp_path, env=installed.environment, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


def test_the_command_gives_the_installed_version(installed):
    (metadata,) = installed.site.glob("wide_deep_recsys-*.dist-info")
    assert installed.run("recsys", "--version").split() == ["recsys", metadata.stem.partition("-")[2]]


@pytest.fixture
def app(installed):
    """The port of `recsys app`, and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [installed.bin / "recsys", "app", "--port", str(port)]
    with psutil.Popen(command, **installed.options()) as process:
        try:
            deadline = time.monotonic() + 60
            while not addresses(process):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield port, process
        finally:
            process.terminate()


def addresses(process):
    sockets = [each for member in (process, *process.children()) for each in member.net_connections()]
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def test_the_app_keeps_its_safe_defaults(app):
    port, process = app
    assert addresses(process) == {"127.0.0.1"}

    def handshake(host):
        headers = {"Host": f"{host}:{port}", "Connection": "Upgrade", "Upgrade": "websocket"}
        headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://127.0.0.1:{port}/_stcore/stream"
            return session.get(url, headers=headers, stream=True, timeout=30).status_code

    assert handshake("localhost") == 101
    assert handshake("other.example") in (400, 403)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_the_app_shows_a_list_in_its_theme_and_calls_no_other_site(app, installed):
    url = f"http://127.0.0.1:{app[0]}"
    theme = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())["theme"]
    colour = theme.get("light", theme)["backgroundColor"]
    outside = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(color_scheme="light")
        page.route(
            lambda address: not address.startswith(url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(url)
        page.get_by_text("Because").first.wait_for(timeout=60_000)
        background = page.locator(".stApp").evaluate("app => getComputedStyle(app).backgroundColor")
    assert background == f"rgb{tuple(bytes.fromhex(colour[1:]))}"
    assert outside == []
