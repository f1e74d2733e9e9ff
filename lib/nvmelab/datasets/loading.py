"""Loads any dataset into the table. Every command, notebook and function loads through here."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
from msgspec.structs import replace

from nvmelab.datasets.archives import is_archive, unpacked
from nvmelab.datasets.cache import cached, cached_each
from nvmelab.datasets.description import Description
from nvmelab.datasets.imported.loading import ImportedFolder
from nvmelab.datasets.imported.two_sides import infer_alike
from nvmelab.datasets.locating import Located, locate
from nvmelab.datasets.published import REPORT_FILE, load_published
from nvmelab.datasets.templates import AUTO, NONE
from nvmelab.model.campaign import CAMPAIGN_FILE
from nvmelab.model.columns import Kind
from nvmelab.model.dataset import Dataset, findings_frame
from nvmelab.model.declarations import declare, own_columns
from nvmelab.model.errors import InputError, suggestion
from nvmelab.model.finding import Finding
from nvmelab.model.ordering import natural_order
from nvmelab.model.words import as_text

T = TypeVar("T")
Place = str | os.PathLike[str]
Names = str | Sequence[str] | None

_NOT_RESULTS = (".md", ".toml")


@dataclass
class _Source:
    """A dataset's files, ready to be read."""

    place: Located
    given: Path  # What the user named, which may be an archive of `place`.
    describe: Path | None = None
    campaigns: list[Path] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)

    @property
    def is_report(self) -> bool:
        return (self.place.path / REPORT_FILE).is_file()

    @property
    def states_its_factors(self) -> bool:
        """Campaigns and published reports do. Other results take theirs from their paths."""
        return bool(self.campaigns) or self.is_report

    @property
    def has_templates(self) -> bool:
        about = self.place.description
        return bool(about.files) or _has_template(about.names)


def load_dataset(
    dataset: Place,
    *,
    names: Names = (),
    describe: Place | None = None,
    per_tenant: bool = False,
    histograms: bool = True,
) -> Dataset:
    """A campaign, a folder of campaigns, a published report, or any file or folder of results.

    Without `names`, factors are inferred from the paths. `per_tenant` gives different workloads
    that ran side by side a row each. Without `histograms`, a folder of results loads sooner and
    leaves that frame empty.
    """
    templates = templates_in(names)
    with _opened(dataset, describe) as source:
        if not source.states_its_factors:
            options = templates, per_tenant, histograms
            data = cached(
                [source.place.path],
                (source.place, options),
                lambda: _read(source, *options).dataset(),
            )
        elif source.has_templates or _has_template(templates):
            raise InputError(f"{dataset} states its own factors, so it takes no templates.")
        else:
            data = _load_stated(source)
    return _finished(data, source, templates, per_tenant)


def load_sides(
    sides: Sequence[Place | Dataset], *, names: Names = (), describe: Place | None = None
) -> list[Dataset]:
    """The base and the new side of a comparison, or a lone side, with factors that match.

    A side may list campaigns between commas, whose repeats are pooled. Templates are for the sides
    that do not state their own factors.
    """
    templates = templates_in(names)
    loaded = {at: side for at, side in enumerate(sides) if isinstance(side, Dataset)}
    with ExitStack() as stack:
        sources = {
            at: stack.enter_context(_opened_side(side, describe, is_new=at == len(sides) - 1))
            for at, side in enumerate(sides)
            if not isinstance(side, Dataset)
        }
        folders = {
            at: _read(source, templates)
            for at, source in sources.items()
            if not source.states_its_factors
        }
        if len(folders) == 2:
            infer_alike(*folders.values())
        for at, source in sources.items():
            if at in folders:
                loaded[at] = _finished(folders[at].dataset(), source, templates)
            else:
                loaded[at] = _finished(_load_stated(source), source, ())
    return [loaded[at] for at in range(len(sides))]


def load_in_parts(
    dataset: Place, digest: Callable[[Dataset], T], names: Names, describe: Place | None
) -> list[T]:
    """The `digest` of each campaign in a folder of them, or of any other dataset as a whole.

    A campaign is read again only if it has changed, so one more night costs only that night.
    """
    with _opened(dataset, describe) as source:
        if len(source.campaigns) > 1 and not names and not source.has_templates:
            from nvmelab.datasets.campaign.loading import read_campaigns

            root, name, about, _ = source.place

            def digest_of(folder: Path) -> T:
                data = read_campaigns(root, [folder], name, about)
                _settle_kinds(
                    data, {n: kind for n, kind in about.kinds.items() if n in data.points}
                )
                return digest(data)

            arguments = root, name, about, digest.__qualname__
            return cached_each(source.campaigns, arguments, digest_of)
    return [digest(load_dataset(dataset, names=names, describe=describe))]


def describe_dataset(dataset: Place, describe: Place | None = None) -> tuple[Description, str]:
    """The description that spells out what is inferred, and the same in a sentence."""
    with _opened(dataset, describe) as source:
        if source.states_its_factors:
            raise InputError(f"{dataset} states its own factors, so there is nothing to infer.")
        return _read(source, []).description()


def templates_in(names: Names) -> list[str]:
    return list(filter(None, [names] if isinstance(names, str) else names or ()))


def _has_template(names: Sequence[str]) -> bool:
    return any(name not in (AUTO, NONE) for name in names)


@contextmanager
def _opened(dataset: Place, describe: Place | None) -> Iterator[_Source]:
    place = locate(dataset, describe)
    if place.path.name == CAMPAIGN_FILE:
        place = locate(place.path.parent, describe)
    about = Path(describe).absolute() if describe else None
    if not is_archive(place.path):
        yield _source(place, place.path, about)
        return
    with unpacked(place.path) as root:
        try:
            inside = locate(root, describe)
            name = inside.description.name.strip() or place.name
            yield _source(inside._replace(name=name), place.path, about)
        except InputError as error:
            raise InputError(str(error).replace(str(root), str(place.path))) from None


def _source(place: Located, given: Path, describe: Path | None) -> _Source:
    source = _Source(place, given, describe)
    if not source.is_report:
        source.campaigns, source.other_files = _find_campaigns(place.path)
    return source


@contextmanager
def _opened_side(side: Place, describe: Place | None, *, is_new: bool) -> Iterator[_Source]:
    """A side that states its factors takes a description only if that can be meant for it."""
    if "," in os.fspath(side) and not os.path.exists(side):
        yield _listed_campaigns(os.fspath(side))
        return
    with _opened(side, describe) as source:
        is_meant = not source.states_its_factors or (is_new and not source.has_templates)
        if is_meant or not describe:
            yield source
            return
    with _opened(side, None) as source:
        yield source


def _listed_campaigns(side: str) -> _Source:
    members = [locate(member.strip()) for member in side.split(",") if member.strip()]
    if not members:
        raise InputError(f"'{side}' lists no campaign.")
    folders = [member.path.resolve() for member in members]
    for folder in folders:
        if not (folder / CAMPAIGN_FILE).is_file():
            raise InputError(f"{folder}: not a campaign, and only campaigns can be listed.")
        if folders.count(folder) > 1:
            raise InputError(f"{folder}: listed twice, which would count its runs twice.")
    root, name = Path(os.path.commonpath(folders)), " + ".join(member.name for member in members)
    return _Source(members[0]._replace(path=root, name=name), root, campaigns=folders)


def _read(
    source: _Source, names: Sequence[str], per_tenant: bool = False, histograms: bool = True
) -> ImportedFolder:
    path, name, about, _ = source.place
    return ImportedFolder(path, name, about, names, per_tenant=per_tenant, histograms=histograms)


def _load_stated(source: _Source) -> Dataset:
    path, name, about, _ = source.place
    if source.is_report:
        return load_published(path)
    from nvmelab.datasets.campaign.loading import load_campaigns

    data = load_campaigns(path, source.campaigns, name, about)
    if others := source.other_files:
        left_out = Finding(
            severity="note",
            check="foreign-file",
            where=os.path.relpath(others[0], path),
            message=f"Left out with all else that is in no campaign ({len(others)} files).",
            advice="Load other results as a dataset of their own.",
        )
        data.findings = pd.concat([data.findings, findings_frame([left_out])], ignore_index=True)
    return data


def _finished(
    data: Dataset, source: _Source, names: Sequence[str], per_tenant: bool = False
) -> Dataset:
    """Points it at what the user named, since an archive's unpacked folder does not last."""
    if source.given != source.place.path:
        data.path = source.given
    about = source.place.description
    if about.by or about.base != "":
        data.by, data.base = about.by, as_text(about.base) or ""
    _settle_kinds(data, about.kinds)
    if data.has_tenants and not per_tenant:
        data.split_tenants = partial(
            load_dataset, source.given, names=names, describe=source.describe, per_tenant=True
        )
    return data


def _settle_kinds(data: Dataset, kinds: Mapping[str, Kind]) -> None:
    if not kinds:
        return
    factors = {each.name: each for each in data.columns if each.role == "factor"}
    for name in kinds.keys() - factors.keys():
        raise InputError(
            f"kinds: '{name}' is no factor of {data.name}. {suggestion(name, factors)}"
        )
    settled = [replace(factors[name], kind=kind, settled=True) for name, kind in kinds.items()]
    data.points, data.runs = declare(data.points, settled), declare(data.runs, settled)
    data.columns = tuple(own_columns(data.points).values())


def _find_campaigns(root: Path) -> tuple[list[Path], list[str]]:
    """The campaigns at or below `root`, and the files beside them that might hold results."""
    campaigns = []
    others: list[str] = []
    for folder, folders, files in os.walk(root):
        folders[:] = sorted((name for name in folders if name[0] != "."), key=natural_order)
        if CAMPAIGN_FILE in files:
            folders.clear()
            campaigns.append(Path(folder))
        else:
            names = (name for name in files if name[0] != "." and not name.endswith(_NOT_RESULTS))
            others += (f"{folder}/{name}" for name in names)
    return campaigns, sorted(others)
