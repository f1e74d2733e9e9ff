"""Copies a campaign without what identifies its lab. No number that was measured changes."""

import hashlib
import re
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from nvmelab.datasets.layers import is_other_program, is_under_test
from nvmelab.execution.copying import Copier
from nvmelab.execution.outcomes import facts_in
from nvmelab.execution.pseudonyms import Pseudonyms
from nvmelab.execution.request import PLAN_FOLDER
from nvmelab.formats.call_stacks import FOLDED_SUFFIX, KERNEL_MARK, UNKNOWN
from nvmelab.formats.files import read_start
from nvmelab.model.campaign import CAMPAIGN_FILE, Campaign, Point, Request, Run, point_id
from nvmelab.model.columns import FACTORS
from nvmelab.model.plan import TABLES
from nvmelab.model.rig import Host, Rig
from nvmelab.model.step import STEPS_FILE

# Anything else in the folder is the user's own, and we cannot know what it gives away.
_OURS = (CAMPAIGN_FILE, STEPS_FILE, PLAN_FOLDER, "hosts", "steps", "runs")
_ONLY_NUMBERS = re.compile(r"second_iops\..*|clock\.tsv|power\.tsv|reactors\.jsonl")
_NODE_NAME = re.compile(rb'("nodename": ")([^"]*)')
# The lines of a tool's output that are not just a name and a number.
_WORDY_LINE = re.compile(r'^(?!\s*"[^"\n]*" : "?[-\d.]*[\[{"]?,?\s*$).*[A-Za-z].*$', re.M)
_KERNEL_THREADS = ("swapper", "kworker", "ksoftirqd")  # Others may be named after a server.
# These can look like an address.
_VERSIONS = ("version", "firmware", "bios", "kernel", "os", "microcode")
# These say nothing of a lab, and are words in many messages.
_PLAIN_NAMES = re.compile(
    r"local|localhost|target|initiator\d*|lab|rig|vm|nvme|spdk|fio|tcp|rdma|drive"
)


class Redactor(Copier):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        rig = self.stored.rig
        self.words = Pseudonyms()
        self.hosts = {host.name: f"initiator{n}" for n, host in enumerate(rig.initiators, 1)}
        self.hosts |= {rig.target.name: "target"} if rig.target else {}
        # Campaigns of one rig pool their runs, so two rigs must not come to share a name.
        self.rig_name = f"rig-{hashlib.sha256(msgspec.json.encode(rig)).hexdigest()[:6]}"
        self._learn(rig)
        self.points = {old: self._point(point) for old, point in self.points.items()}

    def _learn(self, rig: Rig) -> None:
        names = []
        for host in rig.hosts:
            names += [(name, self.hosts[host.name]) for name in _names_of(host)]
            for drive in host.drives:
                self.words.learn("serial", drive.serial)
            for path in filter(None, (*host.path, host.spdk_dir, host.spdk_fio)):
                self.words.learn("path", path)
            if host.hostnqn:
                self.words.learn("nqn", host.hostnqn)
        for path in filter(None, (rig.spdk_dir, rig.scratch.dir, *rig.builds.values())):
            self.words.learn("path", path)
        for namespace in rig.external.namespaces if rig.external else ():
            self.words.learn("nqn", namespace.nqn)
            plain = namespace.id.lower().replace("-", "")
            self.words.learn("uuid", plain, namespace.id, namespace.id.lower())
        for file in self.folder.glob("hosts/*/*/inventory.tsv"):
            if nqn := facts_in(file).get("system//hostnqn"):
                self.words.learn("nqn", nqn)
        for file in self.folder.glob("runs/*/*/*/sar.json"):
            if found := _NODE_NAME.search(read_start(str(file), 500)):
                node = found[2].decode(errors="replace")
                names += [(name, self._host(file.parent.name, "host")) for name in _parts(node)]
        for name, stand_in in (*names, (rig.name, self.rig_name)):
            if not _PLAIN_NAMES.fullmatch(name):
                self.words.learn_name(name, stand_in)

    def _host(self, name: str, otherwise: str = "") -> str:
        return self.hosts.get(name) or otherwise or self.words.in_prose(name)

    def copy(self, path: PurePosixPath, data: bytes) -> tuple[str, bytes] | None:
        is_readable = b"\0" not in data or path.name.endswith(FOLDED_SUFFIX)
        if path.parts[0] not in _OURS or not is_readable:
            return None
        if path.name == "sar.json":
            host = self._host(path.parent.name).encode()
            data = _NODE_NAME.sub(lambda match: match[1] + host, data)
        return self.rewrite(path, data)

    def name(self, path: PurePosixPath) -> str:
        if path.parts[0] == PLAN_FOLDER:
            return str(path.with_name(self.words.in_prose(path.name)))
        if len(path.parts) == (5 if path.parts[0] == "runs" else 4):
            return str(path.parent.with_name(self._host(path.parent.name)) / path.name)
        return str(path)

    def content(self, path: PurePosixPath, text: str) -> str:
        if _ONLY_NUMBERS.fullmatch(path.name):
            return text
        if path.name == STEPS_FILE:
            return "".join(map(self._logged, text.split("\n")))
        if path.suffix == ".tsv":
            return "\n".join(map(self._fact, text.split("\n")))
        if path.name in ("fio.json", "perf.txt", "job.fio"):
            return _WORDY_LINE.sub(lambda line: self.words.in_data(line[0]), text)
        return self.words.in_prose(text)

    def stack(self, stack: str) -> str:
        """The kernel and the tools under test are the same in every lab. Other programs are not."""
        thread, *frames = (stack := super().stack(stack)).split(";")
        if is_other_program(stack):
            frames = [UNKNOWN, *(frame for frame in frames if frame.endswith(KERNEL_MARK))]
        if not is_under_test(thread) and thread not in _KERNEL_THREADS:
            thread = self.words.of("thread", thread)
        return ";".join([thread, *frames])

    def _fact(self, line: str) -> str:
        if line.count("\t") != 3:
            return self.words.in_prose(line)
        kind, name, key, value = line.split("\t")
        if kind == "uses" and name == "drive":
            key = self.words.of("serial", key)
        else:
            name = self.words.of("serial", name) if kind == "drive" else self.words.in_data(name)
            key = self.words.in_data(key)
        if key not in _VERSIONS and not value.strip().isdecimal():
            value = self.words.in_prose(value)
        return "\t".join((kind, name, key, value))

    def _logged(self, line: str) -> str:
        try:
            entry = self._in_step(msgspec.json.decode(line.removeprefix("\ufeff")))
        except (ValueError, RecursionError):
            return ""  # It was cut short.
        return msgspec.json.encode(entry).decode() + "\n"

    def _in_step(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            rename = self._host if name == "facts" else self.words.in_data
            return {rename(key): self._in_step(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._in_step(each, name) for each in value]
        if not isinstance(value, str) or name in ("type", "kind", "point"):
            return value
        return self._host(value) if name == "host" else self.words.in_prose(value)

    def _own_values(self, table: dict[str, Any]) -> dict[str, Any]:
        """Labels and options are the user's text. The standard factors are our words."""
        return {
            name: self.words.in_prose(value)
            if isinstance(value, str) and name not in FACTORS
            else value
            for name, value in table.items()
        }

    def _point(self, point: Point) -> Point:
        settings = point.settings | {
            name: self._own_values(table)
            for name, table in point.settings.items()
            if name in TABLES and isinstance(table, dict)
        }
        if serial := settings.get("use_drive"):
            settings["use_drive"] = self.words.of("serial", str(serial))
        factors = self._own_values(point.factors)
        made = point_id(point.experiment, factors, point.settings.get("queue_depth"))
        same = factors == point.factors
        return replace(point, id=point.id if same else made, factors=factors, settings=settings)

    def run(self, run: Run) -> Run:
        run = super().run(run)
        return replace(
            run,
            reason=self.words.in_prose(run.reason),
            factors=self._own_values(run.factors),
            hosts={self._host(name): host for name, host in run.hosts.items()},
        )

    def campaign(self) -> Campaign:
        campaign, prose = super().campaign(), self.words.in_prose
        request = campaign.request
        if request:  # The words of the command hold relative paths, which have no form to find.
            request = Request(overrides=tuple(map(prose, request.overrides)), fit=request.fit)
        return replace(
            campaign,
            plan=prose(campaign.plan),
            description=prose(campaign.description),
            fitted=tuple(map(prose, campaign.fitted)),
            request=request,
            rig=msgspec.convert(self._in_rig(msgspec.to_builtins(campaign.rig)), Rig),
        )

    def _in_rig(self, value: Any, name: str = "", within: str = "") -> Any:
        if isinstance(value, dict):
            table = {key: self._in_rig(each, key, name) for key, each in value.items()}
            return table | ({"ssh": f"{table['name']}.example"} if table.get("ssh") else {})
        if isinstance(value, list | tuple):
            return [self._in_rig(each, name) for each in value]
        if not isinstance(value, str) or name == "cores":
            return value
        if name == "name" and not within:
            return self.rig_name
        if name in ("name", "initiator"):
            return self._host(value)
        return self.words.of("serial", value) if name == "serial" else self.words.in_prose(value)


def _names_of(host: Host) -> list[str]:
    """An SSH destination is [user@]host, or the same as a URI."""
    user, _, place = (host.ssh or "").removeprefix("ssh://").rpartition("@")
    return [host.name, *_parts(re.sub(r":\d+$", "", place)), *[user] * (user != "root")]


def _parts(name: str) -> list[str]:
    """A host's name in full, short, and its domain."""
    short, _, domain = name.partition(".")
    return [] if short.isdecimal() else [name, short, *[domain] * ("." in domain)]
