"""What the folders of bench-fio say: `<drive>/[randrw70/]<block size>/[run-1/]<result>`."""

import re

from nvmelab.datasets.imported.parts import Part
from nvmelab.formats.records import Load

# Each report holds the whole path of its logs, wherever the dataset begins.
_LOGS = re.compile(
    r"/(?P<drive>[^/]+)/(?:(?:randrw|readwrite|rw)\d+/)?\d+[a-zA-Z]{0,3}/"
    r"(?:run-(?P<filling>\d{1,9})/)?[a-z]+-iodepth-\d+-numjobs-\d+$"
)
_BELOW_DRIVE = re.compile(
    r"(?<![^/])(?:(?:randrw|readwrite|rw)\d+/)?\d+[a-zA-Z]{0,3}/(?:run-\d+/)?[a-z]+-\d+-\d+\.json$"
)


def known_names(parts: list[Part]) -> dict[str, str]:
    """Each report's path, and the same with a star for each name that only repeats its options."""
    return {
        part.path: part.path[: match.start()] + re.sub("[^/]+", "*", match[0])
        for part in parts
        if "drive" in part.load.factors and (match := _BELOW_DRIVE.search(part.path))
    }


def add_folder_factors(load: Load) -> None:
    """Its `run-1` and `run-2` are not repeats, but the writes that precondition the drive."""
    if match := _LOGS.search(load.options.get("write_iops_log", "")):
        load.factors["drive"] = match["drive"]
        if match["filling"]:
            load.factors |= {"experiment": "preconditioning", "run": int(match["filling"])}
