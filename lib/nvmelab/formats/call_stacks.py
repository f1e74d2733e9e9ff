"""Call stacks: as `perf script` prints them, and folded, as flame graph tools read them.

A folded stack is a thread's name and then its frames from the outermost in, between semicolons.
A frame is "module`function". Those of the kernel end in "_[k]", and name no module if built in.
"""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from nvmelab.model.errors import InputError

FOLDED_SUFFIX = ".folded.gz"
KERNEL_MARK = "_[k]"
UNKNOWN = "[unknown]"

_SAMPLE = re.compile(r"(.*?) +(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+) +(\S+):\s*")
_FRAME = re.compile(r"\s+([0-9a-f]+) (.*?) \((.*)\)\s*")
_KERNEL_ADDRESSES = 1 << 63


class Sample(NamedTuple):
    time_s: float
    event: str
    stack: str  # Folded.


def read_samples(lines: Iterable[str]) -> Iterator[Sample]:
    """Of `perf script --fields=comm,tod,event,ip,sym,dso`, in UTC."""
    head, frames = None, list[str]()
    for line in lines:
        if line.startswith("\t"):
            frames.append(_frame(line))
        elif line.strip():
            head, frames = _SAMPLE.fullmatch(line), []
        elif head:
            time_s = datetime.fromisoformat(head[2]).replace(tzinfo=UTC).timestamp()
            yield Sample(time_s, head[3], _folded(head[1], frames))
            head = None


def _folded(thread: str, frames: list[str]) -> str:
    # Without frame pointers, what perf takes for a program's callers are stray words of its stack.
    known = frames[:1] + [frame for frame in frames[1:] if frame != UNKNOWN]
    # Threads that differ only in their CPU or number are one: kworker/3:1H, reactor_3.
    name = re.sub(r"/.*|[_-]\d+$", "", thread.strip()) or UNKNOWN
    return ";".join([_plain(name), *reversed(known)])


@lru_cache(maxsize=1 << 16)
def _frame(line: str) -> str:
    if not (parts := _FRAME.fullmatch(line)):
        return UNKNOWN
    function, module = parts[2].partition("@")[0], parts[3].rpartition("/")[2]
    if module == UNKNOWN:
        return UNKNOWN
    if int(parts[1], 16) < _KERNEL_ADDRESSES:
        return _plain(f"{module.removesuffix(' (deleted)')}`{function}")
    module = re.sub(r"\.ko(\.\w+)?$", "", module).strip("[]").replace("-", "_")
    is_built_in = module.startswith(("kernel.kallsyms", "vmlinux"))
    return _plain(function if is_built_in else f"{module}`{function}") + KERNEL_MARK


def _plain(name: str) -> str:
    return re.sub(r"[;\s\x00-\x1f]", "_", name)


def read_folded(text: str) -> Counter[str]:
    """The samples of each stack."""
    stacks = Counter[str]()
    for number, line in enumerate(text.splitlines(), 1):
        if not (parts := re.fullmatch(r"(.+) ([0-9]{1,12})", line)):
            raise InputError(f"line {number} is not a stack and its count")
        stacks[parts[1]] += int(parts[2])
    return stacks


def write_folded(stacks: Counter[str]) -> bytes:
    """Gzipped, which leaves a twentieth."""
    text = "".join(f"{stack} {count}\n" for stack, count in sorted(stacks.items()))
    return gzip.compress(text.encode(), mtime=0)
