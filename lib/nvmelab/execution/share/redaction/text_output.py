"""The safe lines of the logs and tables that a run leaves."""

import re
from collections import Counter

from nvmelab.datasets.campaign.layers import is_other_program, is_under_test
from nvmelab.execution.share.redaction.known_text import REDACTED, has_form, known_phrases
from nvmelab.execution.share.redaction.stand_ins import StandIns
from nvmelab.formats.call_stacks import KERNEL_MARK, UNKNOWN, read_folded

_NUMBER = r"\d+(?:\.\d+)?"
# A row of two numbers or more, as in fio's logs and clock.tsv. fio gives priorities in hexadecimal.
_NOT_NUMBERS = re.compile(
    rf"^(?!{_NUMBER}(?:(?:, |\t)(?:0x[0-9a-f]{{4}}|{_NUMBER}))+$).+", re.M | re.ASCII
)
_POWER_SOURCE = r"ipmi|(package-\d+(-die-\d+)?|dram)@[\d:]+"
_POWER = re.compile(rf"({_NUMBER})\t([^\t]+)\t((?:energy_uj|watts)(?:\t{_NUMBER}){{1,2}})\n")
_PERF_RESULTS = rf": *{_NUMBER}(?: +{_NUMBER}){{4}} *"
_PERF_DEVICE_ROW = re.compile(rf"(.+?) +(from core +\d+{_PERF_RESULTS})", re.ASCII)
_PERF_NUMBERS = (
    rf"=*| *Total *{_PERF_RESULTS}| *{_NUMBER}% : +{_NUMBER}us *"
    rf"| *{_NUMBER} - +{_NUMBER}: +{_NUMBER}% +\( *\d+\) *"
)
# Other kernel threads may have a server's address in their name.
_KERNEL_THREADS = ("swapper", "kworker", "ksoftirqd")


def safe_numbers(text: str, _: StandIns) -> str:
    """Lines that are not numbers become a mark, so that a damaged log still reads as damaged."""
    return _NOT_NUMBERS.sub(REDACTED, text)


def safe_power(text: str, stand_ins: StandIns) -> str:
    lines = []
    for match in filter(None, map(_POWER.fullmatch, text.splitlines(keepends=True))):
        time_s, source, reading = match.groups()
        if not has_form(_POWER_SOURCE, source):
            source = stand_ins.numbered("source", source)
        lines.append(f"{time_s}\t{source}\t{reading}\n")
    return "".join(lines)


def safe_kernel_log(text: str, _: StandIns) -> str:
    return "".join(known_phrases("kernel", line) + "\n" for line in text.splitlines())


def safe_perf_output(text: str, stand_ins: StandIns) -> str:
    lines = []
    for line in text.split("\n"):
        if has_form(_PERF_NUMBERS, line):
            lines.append(line)
        elif row := _PERF_DEVICE_ROW.fullmatch(line):
            lines.append(f"{_perf_device(row[1], stand_ins)} {row[2]}")
        else:
            lines.append(known_phrases("perf", line))
    return "\n".join(lines)


def _perf_device(name: str, stand_ins: StandIns) -> str:
    """Its start tells the reader the transport, or that the device is the kernel's."""
    stand_in = stand_ins.numbered("device", name)
    if transport := re.match(r"(PCIE|TCP|RDMA) +\(", name):
        return f"{transport[1]} ({stand_in})"
    return f"/dev/{stand_in}" if name.startswith("/") else stand_in


def safe_stacks(text: str, stand_ins: StandIns) -> str:
    """The kernel and the tools under test are the same in every lab. Other programs are not."""
    stacks = Counter[str]()
    for stack, count in read_folded(text).items():
        thread, *frames = stack.split(";")
        if is_other_program(stack):
            frames = [UNKNOWN, *(frame for frame in frames if frame.endswith(KERNEL_MARK))]
        if not is_under_test(thread) and thread not in _KERNEL_THREADS:
            thread = stand_ins.numbered("thread", thread)
        stacks[";".join([thread, *frames])] += count
    return "".join(f"{stack} {count}\n" for stack, count in sorted(stacks.items()))
