"""Reads a folder's files into parts: each a load, or a typed row, with what its name says."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.description import DESCRIPTION_FILE, Description, Files
from nvmelab.datasets.imported.exports import restore_export
from nvmelab.datasets.imported.parallel import read_ahead
from nvmelab.datasets.templates import AUTO, NONE, Named, Template
from nvmelab.datasets.tenants import name_neighbours
from nvmelab.formats.detect import Content, read_content
from nvmelab.formats.files import read_bytes, read_start
from nvmelab.formats.fio import log
from nvmelab.formats.foreign import ForeignError
from nvmelab.formats.records import Load, Reading
from nvmelab.formats.sysstat.capture import Capture
from nvmelab.formats.tables.results import TypedTable
from nvmelab.model.columns import Column, Row
from nvmelab.model.errors import InputError, with_stop
from nvmelab.model.finding import Finding
from nvmelab.model.ordering import natural_order


class Part(msgspec.Struct, gc=False):
    path: str
    source: str  # The path, and which of the file's loads or lines this is.
    load: Load
    typed: Row | None = None
    version: str = ""
    named: Named | None = None
    rule: Files | None = None
    counter: str = ""  # The word with which its heading numbers it, as in "Run 2".
    # Where it is joined with others of its file, the place of the first in its run and its point.
    run_place: str = ""
    point_place: str = ""

    @property
    def repeat(self) -> str:
        return (self.named and self.named.repeat) or ""

    @property
    def place(self) -> str:
        return self.source.removeprefix(self.path)


class Naming:
    """The templates in force, in the order in which they are tried."""

    def __init__(self, names: Sequence[str], about: Description) -> None:
        self.rules: list[Files] = []
        self.infers = not names  # Whether the results that no template matches get inferred ones.
        for rule in (Files(names=tuple(names)), *about.files, Files(names=about.names)):
            self.infers |= AUTO in rule.names
            if texts := tuple(text for text in rule.names if text not in (AUTO, NONE)):
                self.rules.append(msgspec.structs.replace(rule, names=texts))
            if NONE in rule.names:
                self.infers = False
                break
        self._templates = [(Template(text), rule) for rule in self.rules for text in rule.names]
        self.unused = dict.fromkeys(template.text for template, _ in self._templates)
        self._found: dict[str, tuple[Named, Files] | None] = {}

    def __bool__(self) -> bool:
        return bool(self._templates)

    def match(self, path: str) -> Named | None:
        for template, _ in self._templates:
            if named := template.match(path):
                self.unused.pop(template.text, None)
                return named
        return None

    def find(self, part: Part) -> tuple[Named, Files] | None:
        if part.source not in self._found:
            self._found[part.source] = self._first_match(part)
        return self._found[part.source]

    def apply(self, part: Part) -> None:
        if self._templates and (match := self.find(part)):
            part.named, part.rule = match

    def _first_match(self, part: Part) -> tuple[Named, Files] | None:
        for template, rule in self._templates:
            if named := template.match(part.source if "#" in template.text else part.path):
                self.unused.pop(template.text, None)
                # A template that reaches into the file has said what tells its loads apart.
                if part.source != part.path and "#" not in template.text:
                    named = named._replace(pattern=named.pattern + part.place)
                return named, rule
        return None


@dataclass
class Folder:
    """A folder of results, or one file. Paths are relative, with forward slashes."""

    root: Path
    assembly: Assembly
    per_tenant: bool = False
    factors: tuple[str, ...] = ()  # Those of the user's own that dataset.toml gives a kind.
    parts: list[Part] = field(default_factory=list)
    captures: dict[str, Capture] = field(default_factory=dict)
    unread: dict[str, InputError] = field(default_factory=dict)
    in_prose: set[str] = field(default_factory=set)  # The Markdown files with tables.
    _real_names: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._declared = {name: Column(name) for name in self.factors} | self.assembly.user_columns

    def paths(self, ignore: Sequence[str]) -> list[str]:
        if not self.root.is_dir():
            self.root, name = self.root.parent, self.root.name
            return [self._shown(name)]
        ignored = [Template(text) for text in ignore]
        paths = (self._shown(path) for path in self._walk())
        return [path for path in paths if not any(each.match(path) for each in ignored)]

    def read_bytes(self, path: str) -> bytes:
        return read_bytes(self._on_disk(path))

    def is_log(self, path: str) -> bool:
        """By name and first line, without reading it all: logs can be huge, and most go unused."""
        if ".log" not in path or not log.NAME.fullmatch(path):
            return False
        start = read_start(self._on_disk(path)).decode(errors="replace")
        return not start or bool(log.MARK.match(start))

    def read(self, path: str, content: Content | None = None) -> Content | None:
        """The file's content, which is also kept as parts, as a capture or as unread."""
        try:
            content = content or read_content(self.read_bytes(path), self._declared)
            if isinstance(content, TypedTable):
                restore_export(content.rows.values(), self.assembly)
        except InputError as error:
            self.unread[path] = error.with_traceback(None)  # That would keep the file's text.
            return None
        except MemoryError:
            self.unread[path] = InputError("there is not enough memory to read it")
            return None
        if isinstance(content, Reading):
            self._add_loads(path, content)
        elif isinstance(content, TypedTable):
            self.parts += (
                Part(path, f"{path}#{line}", Load(), row) for line, row in content.rows.items()
            )
            self.assembly.user_columns |= {each.name: each for each in content.declared}
            if content.in_prose:
                self.in_prose.add(path)
        elif isinstance(content, Capture):
            for number, capture in enumerate((content, *content.others), start=1):
                self.captures[f"{path}#{number}" if content.others else path] = capture
                self.place_findings(path, capture.findings if number > 1 else ())
        self.place_findings(path, getattr(content, "findings", ()))
        return content

    def read_all(self, paths: list[str]) -> Iterator[tuple[str, Content | None]]:
        ahead = read_ahead(list(map(self._on_disk, paths)))
        return ((path, self.read(path, known)) for known, path in zip(ahead, paths, strict=True))

    def files(self) -> list[list[Part]]:
        """The runs of each file that has several, or a heading."""
        by_path = defaultdict(list)
        for part in self.parts:
            if part.typed is None and (part.source != part.path or part.load.headings):
                by_path[part.path].append(part)
        return list(by_path.values())

    def drop(self, causes: dict[str, str]) -> None:
        """Leaves out parts, by their source, with a note on each file that says why."""
        if not causes:
            return
        dropped = {part.path: part for part in reversed(self.parts) if part.source in causes}
        self.parts[:] = [part for part in self.parts if part.source not in causes]
        left = Counter(part.path for part in self.parts)
        for part in self.parts:
            if part.path in dropped and left[part.path] == 1:
                part.source = part.path  # As for any file of one run, so that it joins its repeats.
        gone = dropped.keys() - left.keys()
        findings = self.assembly.findings
        findings[:] = [finding for finding in findings if finding.where not in gone]
        for path, part in reversed(dropped.items()):
            where = path if path in gone else part.source
            self.assembly.find("note", "duplicate-file", where, f"Left out: {causes[part.source]}.")

    def place_findings(self, path: str, findings: Sequence[Finding]) -> None:
        for finding in dict.fromkeys(findings) if findings else ():
            self.assembly.findings.append(msgspec.structs.replace(finding, where=path))

    def report_unread(self) -> None:
        for path, error in self.unread.items():
            if isinstance(error, ForeignError):
                self.assembly.find("note", "foreign-file", path, f"Left out: {with_stop(error)}")
            else:
                self.assembly.find("warning", "damaged-file", path, f"Left out: {with_stop(error)}")

    def _add_loads(self, path: str, reading: Reading) -> None:
        loads = reading.loads
        self.assembly.has_tenants |= any(load.tenants for load in loads)
        if self.per_tenant:
            for load in loads:
                name_neighbours(load.tenants)
            loads = [tenant for load in loads for tenant in load.tenants or [load]]
        named = len(loads) > 1 and len({load.name for load in loads}) > 1
        for number, load in enumerate(loads, start=1):
            place = f"#{number} {load.name if named else ''}".rstrip() if len(loads) > 1 else ""
            if load.mix_is_a_result and 0 < (load.factors.get("read_pct") or 0) < 100:
                del load.factors["read_pct"]
            self.parts.append(Part(path, path + place, load, version=reading.version))

    def _walk(self) -> Iterator[str]:
        def skip(where: str, why: str) -> None:
            self.assembly.find(
                "note",
                "skipped-folder",
                self._shown(os.path.relpath(where, self.root)),
                f"Left out: {why}.",
            )

        for folder, folders, files in os.walk(
            self.root, onerror=lambda error: skip(error.filename, str(error.strerror).lower())
        ):
            if "index.csv" in files and "report.html" in files:
                skip(folder, "it is a report that nvmelab made")
                folders.clear()
                continue
            folders[:] = sorted((name for name in folders if name[0] != "."), key=natural_order)
            for link in filter(os.path.islink, (f"{folder}/{name}" for name in folders)):
                skip(link, "links to folders are not followed")
            prefix = f"{os.path.relpath(folder, self.root)}/".removeprefix("./")
            yield from (
                prefix + name
                for name in sorted(files, key=natural_order)
                if name[0] != "." and name != DESCRIPTION_FILE
            )

    def _on_disk(self, path: str) -> str:
        return f"{self.root}/{self._real_names.get(path, path)}"

    def _shown(self, path: str) -> str:
        """A name that is not UTF-8 could be neither printed nor saved."""
        if path.isascii():
            return path
        shown = os.fsencode(path).decode(errors="backslashreplace")
        self._real_names[shown] = path
        return shown
