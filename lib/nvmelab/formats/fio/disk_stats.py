"""fio's disk statistics in each of its formats. Damaged ones are none, and the results stand."""

import re
from collections.abc import Iterable

import msgspec

from nvmelab.model.fio_run import Disk

_DISK = re.compile(r"\s*(\S+): ios=\d")
_PAIR = re.compile(r"\b(ios|merge|sectors|aggrios)=(\d{1,19})/(\d{1,19})")
_TERSE = re.compile(r"([^;]+);(\d{1,19});(\d{1,19});(\d{1,19});(\d{1,19});(?:\d+;){3}[\d.]+%;?")
_MEMBERS = "slaves"  # What terse output calls the mean of a device's members.

_decode = msgspec.json.Decoder(tuple[Disk, ...]).decode


def disks_in_json(raw: msgspec.Raw) -> tuple[Disk, ...]:
    try:
        return _decode(raw)
    except ValueError:
        return ()


def disks_in_text(lines: Iterable[str]) -> tuple[Disk, ...]:
    disks = []
    for line in lines:
        pairs = {name: (int(read), int(write)) for name, read, write in _PAIR.findall(line)}
        if (disk := _DISK.match(line)) and "ios" in pairs and "merge" in pairs:
            sectors = pairs.get("sectors", (None, None))
            members = pairs["aggrios"][0] if "aggrios" in pairs else None
            ios, merges = pairs["ios"], pairs["merge"]
            disks.append(Disk(disk[1], *ios, *merges, sectors[0], sectors[1], members))
    return tuple(disks)


def disks_in_terse(fields: list[str]) -> tuple[Disk, ...]:
    """From the fields that follow a job's own."""
    disks: list[Disk] = []
    text, position = ";".join(fields), 0
    while disk := _TERSE.match(text, position):
        position = disk.end()
        if disk[1] == _MEMBERS and disks:
            disks[-1].aggr_read_ios = int(disk[2])
        else:
            disks.append(Disk(disk[1], *map(int, disk.groups()[1:])))
    return tuple(disks)
