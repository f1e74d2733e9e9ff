"""Folders that SPDK's scripts/perf/nvmf leaves, whose file names say what ran together."""

import csv
import math
import posixpath
import re
from collections import defaultdict
from contextlib import suppress

from nvmelab.datasets.imported.captures import record_usage
from nvmelab.datasets.imported.grouping import ImportedRun
from nvmelab.datasets.imported.parts import Folder, Part
from nvmelab.datasets.templates import Named
from nvmelab.model.columns import Row
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text

# Block size, depth, pattern and read mix.
_WORKLOAD = (
    r"(?P<workload>(?:.*/)?[^_/]+_(?P<depth>\d{1,9})_[a-z]+_m_\d+)(?:_(?P<cores>\d{1,9})CPU)?"
)
_RESULT = re.compile(rf"{_WORKLOAD}_run_(?P<repeat>\d+)_(?P<host>[^/]+)\.json(?:\.gz)?")
_BESIDE = re.compile(rf"{_WORKLOAD}[._][^/]*")
_SUMMARY = "nvmf_results.csv"
# Its columns, with ours and the factor between them.
_COMPARED = {
    "iops": ("iops", 1),
    "bw": ("bw_mibps", 1 / 1024),
    "avg_lat_us": ("lat_mean_us", 1),
    "p99_lat_us": ("p99_us", 1),
    "p99.9_lat_us": ("p99_9_us", 1),
    "p99.99_lat_us": ("p99_99_us", 1),
    "p99.999_lat_us": ("p99_999_us", 1),
}
_TOLERANCE = 0.002

CAVEAT = (
    "Results are pooled from fio's files, and differ from SPDK's nvmf_results.csv, which takes "
    "plain means of latencies and percentiles. The findings give both."
)


class Harness:
    def __init__(self, folder: Folder, paths: list[str]) -> None:
        self.folder = folder
        self._results = {
            path: match for path in paths if "_m_" in path and (match := _RESULT.fullmatch(path))
        }
        workloads = {match["workload"] for match in self._results.values()}
        summaries = {posixpath.join(posixpath.dirname(each), _SUMMARY) for each in workloads}
        # What else it wrote is read here, when a run needs it.
        self.side_files = {
            path
            for path in (paths if workloads else ())
            if path in summaries
            or (
                path not in self._results
                and (match := _BESIDE.fullmatch(path))
                and match["workload"] in workloads
            )
        }
        cores = defaultdict(set)
        for match in self._results.values():
            cores[match["workload"], match["host"]].add(match["cores"])
        self._swept = {workload for (workload, _), counts in cores.items() if len(counts) > 1}

    def known_names(self) -> dict[str, str]:
        """Each result's path, and the same with a star for the name that the harness gave it."""
        return {path: posixpath.join(posixpath.dirname(path), "*") for path in self._results}

    def name(self, part: Part) -> None:
        """Name a result, keeping the factors that the user's own template gave it."""
        if not (match := self._results.get(part.path)) or (part.named and part.named.host):
            return
        workload, load = match["workload"], part.load
        stem = f"{workload}_{match['cores']}CPU" if match["cores"] else workload
        fields = {"queue_depth": int(match["depth"])} | (part.named.fields if part.named else {})
        whole = stem if workload in self._swept else workload
        part.named = Named(_RESULT.pattern, whole, fields, match["repeat"], match["host"], whole)
        # The report shows the options of only one job.
        files = set(re.findall(r"^filename=(.*)", self._text(f"{stem}.fio"), re.M))
        load.factors |= {"devices": len(files) or load.factors.get("devices"), "iodepth": None}
        load.factors["initiator_cores"] = int(match["cores"] or 0) or None

    def add_monitors(self, run: ImportedRun) -> None:
        """Its monitors start when the ramp ends and stop with the run, so they need no cutting."""
        match, row = self._results.get(run.parts[0].path), run.pooled.row
        if not match or row["status"] != "ok" or match["workload"] in self._swept:
            return
        prefix = f"{match['workload']}_run_{match['repeat']}_"
        sar = f"{prefix}sar.txt"
        if sar in self.side_files:
            self.folder.read(sar)
        if sar in self.folder.captures:
            busy = record_usage(
                self.folder, row["source"], sar, "target", self.folder.captures[sar].samples
            )
        else:
            busy = _positive(self._text(f"{prefix}sarcpu_util.txt"), 0.01)
        if busy is not None:
            row |= {"busy_cores": busy, "busy_cores_of": "window"}
        power = [
            path for path in self.side_files if path.startswith(f"{prefix}avg_") and "DCMI" in path
        ]
        row["watts"] = _positive(self._text(min(power)), 1) if power else None

    def compare(self, points: dict[str, Row]) -> bool:
        """Note where its own summary differs from the points, and say whether it does."""
        findings = len(self.folder.assembly.findings)
        for path in sorted(
            path for path in self.side_files if posixpath.basename(path) == _SUMMARY
        ):
            with suppress(csv.Error):
                for theirs in csv.DictReader(self._text(path).split("\n")):
                    name = posixpath.join(posixpath.dirname(path), theirs.get("Name") or "")
                    if differences := _differences(theirs, points.get(name, {})):
                        message = f"SPDK's CSV against the pooled value: {'; '.join(differences)}."
                        self.folder.assembly.find("note", "harness-differs", name, message)
        return len(self.folder.assembly.findings) > findings

    def _text(self, path: str) -> str:
        try:
            return decode_text(self.folder.read_bytes(path)) if path in self.side_files else ""
        except InputError as error:
            self.folder.unread[path] = error
            return ""


def _positive(text: str | None, factor: float) -> float | None:
    with suppress(ValueError):
        if 0 < (number := float(text or "") * factor) < 1e19:
            return number
    return None


def _differences(theirs: dict[str, str], point: Row) -> list[str]:
    differences = []
    for column, (name, factor) in _COMPARED.items():
        if (stated := _positive(theirs.get(column), factor)) is None:
            continue
        if point.get(f"{name}_interval") == "bounds":
            bounds = f"{point[f'{name}_low']:.6g} to {point[f'{name}_high']:.6g}"
            differences.append(f"{name} {stated:.6g} against bounds of {bounds}")
        elif point.get(name) and not math.isclose(stated, point[name], rel_tol=_TOLERANCE):
            differences.append(f"{name} {stated:.6g} against {point[name]:.6g}")
    return differences
