"""Writing a suite's tables between its markers in the docs, with the command and the hardware."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.harness import GB, Table
from recsys.files import replacing


def hardware() -> str:
    """The processor, the cores that this process may use, the memory and the Python."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text(encoding="utf-8")) if info.is_file() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processor, memory = model[1] if model else platform.machine(), psutil.virtual_memory().total / GB
    software = f"{platform.system()}, Python {platform.python_version()}"
    return f"{cores} cores of {processor}, {memory:.0f} GB, {software}"


def markdown(tables: Sequence[Table], command: str) -> str:
    """The tables, each under its title and over its note, and how they were made."""
    parts = []
    for table in tables:
        columns = list(dict.fromkeys(key for row in table.rows for key in row))
        cells = [[str(row.get(key, "")).replace("|", r"\|") for key in columns] for row in table.rows]
        lines = [f"| {' | '.join(line)} |" for line in (columns, ["---"] * len(columns), *cells)]
        parts += [f"### {table.title}", "\n".join(lines) if columns else "", table.note]
    parts.append(f"Measured with `{command}` on {hardware()}.")
    return "\n\n".join(part for part in parts if part)


def write_section(page: Path, suite: str, section: str) -> None:
    """Replace what lies between the markers of a suite or a part. One that has none is added at the end."""
    begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
    before, found, rest = page.read_text(encoding="utf-8").partition(begin)
    if not found:
        before, rest = f"{before.rstrip()}\n\n## {suite.capitalize()}\n\n", f"{end}\n"
    with replacing(page) as file:
        file.write(f"{before}{begin}\n\n{section}\n\n{rest[rest.index(end) :]}".encode())
