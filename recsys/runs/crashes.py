"""Saying why a worker process ended without an answer."""

import re
import signal

LAST_LINES = 5
MAX_LINE = 300
# TensorFlow's notes on the hardware, and the addresses of a native stack trace.
NOISE = re.compile(r"I\d{4} |WARNING: All log messages before|\s+@ +0x|\s*$")


def describe_crash(exit_code: int, log: str) -> str:
    """The signal or exit code, and the last things that the process wrote to standard error."""
    names = {-each.value: each.name for each in signal.Signals}
    if name := names.get(exit_code):
        message = f"The trainer was killed by {name}."
    else:  # Windows reports a crash as a status that is known by its hex form, such as 0xc0000005.
        message = f"The trainer stopped with exit code {hex(exit_code) if exit_code > 255 else exit_code}."
    if lines := [line.strip()[:MAX_LINE] for line in log.splitlines() if not NOISE.match(line)]:
        message += f" It last wrote: {' | '.join(lines[-LAST_LINES:])}"
    if name == "SIGKILL":
        message += " The system does that when memory runs out: close other programs, or use less data."
    return message
