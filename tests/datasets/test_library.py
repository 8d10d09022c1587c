import errno
import hashlib
import io
import os
import signal
import ssl
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from recsys.datasets import download as downloading
from recsys.datasets import limits
from recsys.datasets.clicks import find as clicks
from recsys.datasets.movies import editions
from recsys.datasets.movies.editions import EDITIONS
from recsys.datasets.movies.load import (
    add_dataset,
    fetch_edition,
    list_datasets,
    load_movielens,
    remove_dataset,
)
from recsys.datasets.sources import files_in
from recsys.datasets.tables.reader import Upload, read_table
from recsys.errors import NotFoundError, RecsysError

RATINGS = "userId,movieId,rating,timestamp\n1,1,4,10\n1,2,3,20\n"
MINE = Upload("mine.csv", RATINGS.encode())
CHANGED = Upload("mine.csv", f"{RATINGS}2,1,5,30\n".encode())


def stored(home):
    files = (path for path in home.rglob("*") if path.is_file())
    return sorted(path.name for path in files if not path.name.endswith((".lock", ".receipt")))


def fill_disk(monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)


@pytest.fixture
def published(mirror, zipped, monkeypatch):
    """The mirror, serving a small zip that the first two editions expect."""
    mirror.body = zipped({"ml/ratings.csv": RATINGS})
    for name, algorithm in (("ml-latest-small", "sha256"), ("ml-100k", "md5")):
        digest = hashlib.new(algorithm, mirror.body).hexdigest()
        monkeypatch.setitem(EDITIONS, name, replace(EDITIONS[name], digest=digest))
    return mirror


def test_the_default_is_downloaded_once(published):
    reports = []
    data = load_movielens(report=reports.append)
    assert (data.name, len(data.ratings), data.fallback) == ("ml-latest-small", 2, False)
    assert [report.fraction for report in reports if "Downloading" in report.stage] == [0, 1]
    assert load_movielens("ml-latest-small").fingerprint == data.fingerprint
    assert published.paths == ["/ml-latest-small.zip"]


def test_two_downloads_at_once_make_one_request(published):
    with ThreadPoolExecutor(2) as pool:
        paths = list(pool.map(fetch_edition, ["ml-100k"] * 2))
    assert paths[0].read_bytes() == paths[1].read_bytes() == published.body
    assert len(published.paths) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"sent": 40}, "cut short"),
        ({"sent": 0}, "cut short"),
        ({"body": b"<html>Sign in to this network</html>"}, "wrong digest"),
        ({"status": 404}, "answered 404"),
        ({"status": 503}, "answered 503"),
        ("stall", "did not answer in time"),
        ("disk", "No space left"),
        ("size", "the limit for a download"),
        ("offline", "RECSYS_OFFLINE"),
    ],
)
def test_a_failed_download_leaves_nothing_and_the_next_works(published, home, fault, cause):
    with pytest.MonkeyPatch.context() as patch:
        if fault == "disk":
            fill_disk(patch)
        elif fault == "size":
            patch.setattr(downloading, "MAX_DOWNLOAD_BYTES", 10)
        elif fault == "offline":
            patch.setenv("RECSYS_OFFLINE", "1")
        elif fault == "stall":
            patch.setattr(downloading, "TIMEOUT_SECONDS", 0.05)
            patch.setattr(published, "stall", True)
        else:
            for name, value in fault.items():
                patch.setattr(published, name, value)
        with pytest.raises(RecsysError, match=f"{cause}.*recsys data add ml-100k.zip"):
            load_movielens("ml-100k")
    assert stored(home) == []
    assert bool(published.paths) == (fault != "offline") or fault == "stall"
    assert len(load_movielens("ml-100k").ratings) == 2


@pytest.fixture
def hosts(published, host, monkeypatch):
    """Makes `published` the known mirror, and gives a way to start GroupLens's stand-in."""

    def start(**options):
        server = host(**options)
        server.body = published.body
        monkeypatch.delenv("RECSYS_MOVIELENS_URL")
        monkeypatch.setattr(editions, "GROUPLENS", server.url)
        monkeypatch.setattr(editions, "MIRROR", published.url)
        return server

    return start


@pytest.mark.parametrize("fault", [{"status": 503}, {"body": b"another file"}, {"sent": 40}])
def test_the_mirror_is_tried_when_grouplens_fails(hosts, published, fault):
    vars(grouplens := hosts()).update(fault)
    assert fetch_edition("ml-100k").read_bytes() == published.body
    assert (len(grouplens.paths), published.paths) == (3 if "sent" in fault else 1, ["/ml-100k.zip"])


def test_the_mirror_is_held_to_the_same_digest(hosts, published, home):
    hosts().status, published.body = 503, b"another file"
    with pytest.raises(RecsysError, match=r"answered 503.*wrong digest"):
        fetch_edition("ml-100k")
    assert stored(home) == []


def test_a_download_that_is_cut_twice_is_completed(published):
    published.cuts = 2
    assert fetch_edition("ml-100k").read_bytes() == published.body
    assert len(published.paths) == 3


@pytest.mark.parametrize("days_left", [1, -1])
def test_an_expired_certificate_is_refused(hosts, published, days_left, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    expiry = datetime.now(UTC) + timedelta(days_left)
    authority.issue_cert("127.0.0.1", not_after=expiry).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    grouplens = hosts(tls=context)

    assert fetch_edition("ml-100k").read_bytes() == published.body
    assert (len(grouplens.paths), len(published.paths)) == ((1, 0) if days_left > 0 else (0, 1))
    if days_left < 0:
        with pytest.raises(RecsysError, match="certificate may have expired"):
            fetch_edition("ml-latest-small")  # It has no mirror.


def test_the_criteo_sample_is_downloaded_checked_and_kept(mirror, home, monkeypatch):
    mirror.body = b"label,I1,C1\n1,3,a\n0,4,b\n"
    monkeypatch.setattr(clicks, "SAMPLE_URL", f"{mirror.url}/sample.txt")
    with pytest.raises(RecsysError, match=r"wrong digest.*--data synthetic"):
        clicks.find_clicks()
    assert stored(home) == []
    monkeypatch.setattr(clicks, "SAMPLE_DIGEST", hashlib.sha256(mirror.body).hexdigest())
    mirror.cuts = 1
    assert clicks.find_clicks().path.read_bytes() == clicks.find_clicks().path.read_bytes() == mirror.body
    assert len(mirror.paths) == 3


@pytest.mark.parametrize("place", ["ml-100k.zip", "datasets/ml-100k.zip", "clicks/ml-100k.csv"])
def test_a_file_put_in_the_workspace_by_hand_is_never_deleted(published, home, place):
    fetch_edition("ml-100k")
    remove_dataset("ml-100k")
    assert stored(home) == []
    (home / place).parent.mkdir(exist_ok=True)
    (home / place).write_bytes(published.body)
    with pytest.raises(RecsysError, match="only copy"):
        (clicks.remove_click_table if place.startswith("clicks") else remove_dataset)("ml-100k")
    assert (home / place).read_bytes() == published.body


def as_the_first_release_left_it(home):
    """It wrote no receipts, and its lock files had other names."""
    for path in list(home.rglob(".*")):
        if path.name.endswith(".receipt"):
            path.unlink()
        else:
            path.rename(path.with_name(path.name.replace(".write", "").replace(".folder", "")))


def test_what_the_first_release_added_or_downloaded_is_removed(published, home, monkeypatch):
    monkeypatch.setattr(clicks, "SAMPLE_URL", f"{published.url}/sample.txt")
    monkeypatch.setattr(clicks, "SAMPLE_DIGEST", hashlib.sha256(published.body).hexdigest())
    add_dataset(MINE), fetch_edition("ml-100k"), clicks.find_clicks()
    as_the_first_release_left_it(home)
    assert stored(home) == ["criteo_sample.txt", "mine.zip", "ml-100k.zip"]
    remove_dataset("mine"), remove_dataset("ml-100k"), clicks.remove_click_table("criteo_sample")
    assert stored(home) == []


@pytest.mark.parametrize("place", ["ml-100k.zip", "datasets/mine.zip", "datasets/other.zip"])
def test_a_users_zip_in_a_workspace_of_the_first_release_stays(published, home, place):
    add_dataset(MINE)
    as_the_first_release_left_it(home)
    (home / place).write_bytes(published.body)
    with pytest.raises(RecsysError, match="only copy"):
        remove_dataset((home / place).stem)
    assert (home / place).read_bytes() == published.body


def test_a_click_table_of_unknown_origin_is_set_aside(home):
    table = Upload("ads.csv", b"label,site\n1,a\n0,b\n")
    clicks.add_click_table(table)
    (home / "clicks" / "own.csv").write_bytes(table.data)
    with pytest.raises(RecsysError, match="only copy"):
        clicks.remove_click_table("own")
    as_the_first_release_left_it(home)
    moved = clicks.remove_click_table("ads")
    assert (moved.read_bytes(), moved.parent.parent) == (table.data, home / "removed")
    assert clicks.list_click_tables() == ["own"]


def test_an_edition_fetched_by_hand_after_a_failed_download_stays(published, home):
    published.status = 503
    with pytest.raises(RecsysError, match="503"):
        fetch_edition("ml-100k")
    (home / "datasets" / "ml-100k.zip").write_bytes(published.body)
    with pytest.raises(RecsysError, match="only copy"):
        remove_dataset("ml-100k")


def test_a_folder_and_its_zip_give_the_same_files(tmp_path, zipped):
    content = dict.fromkeys(["a.csv", ".hidden.csv", "~$a.csv"], "x")
    for name, text in content.items():
        (tmp_path / name).write_text(text)
    for source in (tmp_path, Upload("all.zip", zipped(content))):
        assert [file.name for file in files_in(source)] == ["a.csv"]


def test_a_file_saved_over_a_copy_is_never_deleted(home, zipped):
    add_dataset(MINE)
    (home / "datasets" / "mine.zip").write_bytes(zipped({"ratings.csv": CHANGED.data}))
    with pytest.raises(RecsysError, match="only copy"):
        remove_dataset("mine")


def test_the_2016_edition_stands_in_until_a_download_works(published):
    published.status = 503
    data = load_movielens()
    assert (data.name, data.fallback) == ("ml-latest-small-2016", True)
    assert "2016 edition" in data.notices[0] and "503" in data.notices[0]
    assert (len(data.ratings), len(data.movies)) == (100_004, 9_066)
    assert data.movies.loc[0, ["title", "year"]].tolist() == ["Toy Story (1995)", 1995]
    published.status = 200
    assert not load_movielens().fallback


def test_a_changed_pickle_is_not_opened(monkeypatch):
    monkeypatch.setattr(editions, "BUNDLED_SHA256", "0" * 64)
    with pytest.raises(RecsysError, match="wrong digest"):
        load_movielens()


@pytest.mark.parametrize("place", ["datasets/ml-latest-small", "ml-latest-small"])
def test_a_copy_put_in_the_workspace_by_hand_is_used_and_never_deleted(home, place):
    (home / place).mkdir(parents=True)
    (home / place / "ratings.csv").write_text(RATINGS)
    assert len(load_movielens().ratings) == 2
    assert list_datasets() == ["ml-latest-small"]
    with pytest.raises(RecsysError, match="only copy"):
        remove_dataset("ml-latest-small")


def test_an_added_dataset_outlives_its_source(tmp_path):
    source = tmp_path / "My ratings (2).txt"
    source.write_text(RATINGS)
    assert add_dataset(source) == "My-ratings-2"
    source.unlink()
    assert len(load_movielens("My-ratings-2").ratings) == 2
    remove_dataset("My-ratings-2")
    assert list_datasets() == []
    with pytest.raises(NotFoundError):
        remove_dataset("My-ratings-2")


def test_uploads_are_kept_together():
    uploads = [
        Upload("ratings (1).csv", RATINGS.encode()),
        Upload("movies.csv", b"movieId,title\n1,Up\n2,It\n"),
    ]
    assert load_movielens(add_dataset(uploads, "pair")).movies["title"].tolist() == ["Up", "It"]


def test_a_taken_name_is_replaced_only_on_request():
    assert add_dataset(MINE) == add_dataset(MINE) == "mine"
    with pytest.raises(RecsysError, match="different dataset called mine"):
        add_dataset(CHANGED)
    assert len(load_movielens("mine").ratings) == 2
    add_dataset(CHANGED, replace=True)
    assert len(load_movielens("mine").ratings) == 3


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "a/b", "..", ".hidden", "", "ml-latest-small-2016"])
def test_a_name_cannot_leave_the_workspace(home, name):
    with pytest.raises(RecsysError, match="Cannot call a dataset"):
        add_dataset(MINE, name)
    assert stored(home) == []


def test_bad_data_or_a_full_disk_leaves_the_old_copy(home, monkeypatch):
    add_dataset(MINE)
    with pytest.raises(RecsysError, match="line 4"):
        add_dataset(Upload("mine.csv", f"{RATINGS}2,1\n".encode()), replace=True)
    fill_disk(monkeypatch)
    with pytest.raises(RecsysError, match="No space left"):
        add_dataset(CHANGED, replace=True)
    assert stored(home) == ["mine.zip"]
    assert len(load_movielens("mine").ratings) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_while_copying_leaves_the_old_copy_and_no_stale_lock(home, tmp_path):
    add_dataset(MINE)
    (tmp_path / "mine.csv").write_bytes(CHANGED.data)
    script = (
        "import os, sys; from recsys.datasets.movies.load import add_dataset;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); add_dataset(sys.argv[1], replace=True)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "mine.csv"]).returncode == -signal.SIGKILL
    assert (list_datasets(), len(load_movielens("mine").ratings)) == (["mine"], 2)
    add_dataset(MINE, "other")
    assert stored(home) == ["mine.zip", "other.zip"]


def test_an_archive_cannot_write_outside_its_folder(home, tmp_path, zipped):
    packed = zipped({"../../ratings.csv": RATINGS, str(tmp_path / "escaped.txt"): "x"})
    assert len(load_movielens(add_dataset(Upload("odd.zip", packed))).ratings) == 2
    assert stored(home) == ["odd.zip"]
    assert not (home.parent / "ratings.csv").exists() and not list(tmp_path.iterdir())


def test_a_tar_gives_its_files_and_no_links():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        link, table = tarfile.TarInfo("link.csv"), tarfile.TarInfo("in/table.csv")
        link.type, link.linkname, table.size = tarfile.SYMTYPE, "in/table.csv", len(RATINGS)
        archive.addfile(link)
        archive.addfile(table, io.BytesIO(RATINGS.encode()))
    (member,) = files_in(Upload("data.tar.gz", packed.getvalue()))
    assert (member.name, read_table(member).frame["rating"].tolist()) == ("in/table.csv", ["4", "3"])


def test_archives_past_the_limits_are_refused_unread(zipped, monkeypatch):
    with pytest.raises(RecsysError, match="more than 200 times its size"):
        files_in(Upload("bomb.zip", zipped({"ratings.csv": b"0" * (limits.RATIO_FREE_BYTES + 1)})))
    with pytest.raises(RecsysError, match="the limit for unpacked data"):
        files_in(Upload("large.zip", zipped({"a": "1234", "b": "5678"})), limit=7)
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 2)
    with pytest.raises(RecsysError, match="more than 2 files"):
        files_in(Upload("many.zip", zipped(dict.fromkeys("abc", ""))))


def test_any_cut_or_changed_byte_in_a_zip_is_noticed_or_harmless(zipped, tmp_path):
    packed, path = zipped({"ratings.csv": RATINGS}), tmp_path / "data.zip"
    path.write_bytes(packed)
    expected = load_movielens(path).fingerprint
    cuts = [packed[:size] for size in range(0, len(packed), 9)]
    flips = [packed[:at] + bytes([packed[at] ^ 0x41]) + packed[at + 1 :] for at in range(len(packed))]
    refused = 0
    for content in cuts + flips:
        path.write_bytes(content)
        try:
            assert load_movielens(path).fingerprint == expected
        except RecsysError:
            refused += 1
    assert refused > len(cuts)
