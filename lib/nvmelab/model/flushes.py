"""The values of the factor `flush`."""

CALLS = ("fsync", "fdatasync", "sync_file_range")
NO_FLUSH = "none"
SOME_FLUSHES = "flushes"  # The call or its interval is unknown, or differs between jobs.


def flush_value(call: str, every: int) -> str:
    """As in "fsync", after each write, or "fsync every 32"."""
    return call if every == 1 else f"{call} every {every}"


def is_flushed(flush: object) -> bool:
    """Whether this value of `flush` says that writes were flushed."""
    return isinstance(flush, str) and flush.partition(" ")[0] in (*CALLS, SOME_FLUSHES)
