"""The stated limits on input. Each is far above real use, and past it the refusal is quick."""

from recsys.errors import RecsysError

MB = 2**20
GB = 2**30

MAX_UPLOAD_BYTES = 1 * GB
MAX_TABLE_BYTES = 4 * GB  # read into memory; MovieLens 32M's ratings take 0.8 GB
MAX_UNPACKED_BYTES = 64 * GB  # streamed from disk; Criteo's 45 million rows take 11 GB
MAX_PACKING_RATIO = 200  # real tables shrink about tenfold at most
RATIO_FREE_BYTES = 32 * MB  # below this size any ratio is harmless
MAX_ARCHIVE_FILES = 10_000
MAX_COLUMNS = 2_000
MAX_LINE_CHARACTERS = 1 * MB


def check_size(name: str, size: int, limit: int, what: str) -> None:
    """Refuse `size` bytes above `limit`. `what` names the kind of input, such as "an upload"."""
    if size > limit:
        shown = f"{limit / GB:g} GB" if limit >= GB else f"{limit / MB:g} MB"
        raise RecsysError(f"{name} is larger than {shown}, the limit for {what}. Use a smaller file.")


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise RecsysError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit. Remove some.")


def check_unpacked(name: str, packed: int, unpacked: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    """Refuse content that unpacks past `limit`, or to far more than any real table would."""
    check_size(name, unpacked, limit, "unpacked data")
    if unpacked > max(RATIO_FREE_BYTES, MAX_PACKING_RATIO * packed):
        raise RecsysError(
            f"{name} unpacks to more than {MAX_PACKING_RATIO} times its size, the limit for an archive. "
            "If it is real data, unpack it yourself and use the unpacked files."
        )
