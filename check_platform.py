"""Refuses a Python or a machine that TensorFlow has no wheel for. It runs before anything is installed."""

import platform
import sys

OLDEST, NEWEST = (3, 11), (3, 14)
MACHINES = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64"), ("Windows", "AMD64")}


def problem(version: "tuple[int, int]", system: str, machine: str) -> str:
    """Why the project cannot be installed there, or ""."""
    if not OLDEST <= version <= NEWEST:
        found, oldest, newest = (".".join(map(str, each)) for each in (version, OLDEST, NEWEST))
        return f"Python {oldest} to {newest} is needed, and this is {found}. Name one: make PYTHON=python3.12"
    if (system, machine) not in MACHINES:
        return (
            f"TensorFlow has no build for {system} on {machine}. It needs a 64-bit Python on Linux "
            "(x86-64 or Arm), macOS (Apple silicon) or Windows (x86-64)."
        )
    return ""


if __name__ == "__main__":
    machine = platform.machine() if sys.maxsize > 2**32 else "a 32-bit Python"
    sys.exit(problem(sys.version_info[:2], platform.system(), machine) or 0)
