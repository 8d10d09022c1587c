"""Runs a command and writes its seconds and peak memory to a file: stopwatch.py RESULT COMMAND...

A child's peak memory starts from its parent's, so the benchmark measures through this small process.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()
    code = subprocess.call(sys.argv[2:])
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    Path(sys.argv[1]).write_text(f"{seconds} {peak}", encoding="ascii")
    sys.exit(code)
