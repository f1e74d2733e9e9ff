"""Brings reports up to date, running only the notebooks whose inputs changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from nvmelab.model.errors import InputError
from nvmelab.model.replacing import NotOursError, move_aside, moved_note, replace_file
from nvmelab.report import folders, inputs
from nvmelab.report.inputs import Request
from nvmelab.report.job import Job
from nvmelab.report.own_code import dataset_with_code

INDEX_FILE = "index.html"


def build_reports(
    requests: Sequence[Request], out: Path, *, force: bool, say: Callable[[str], None]
) -> list[Job]:
    """One dataset's failure leaves its earlier report whole, and does not stop the others."""
    placed = _placed(_without_datasets_code(requests, say), out)
    code = inputs.Code()
    with folders.locked(out, say) as staging:
        jobs = [_plan(request, folder, code, force) for folder, request in placed.items()]
        stale = []
        for job in jobs:
            if job.is_current():
                say(f"{job.request.name}: up to date.")
            else:
                stale.append(job)
        if stale:
            # Here, so that a report with nothing to do imports none of it.
            from nvmelab.report.rebuild import rebuild

            if any(job.user_notebooks for job in stale):
                code.forget_bytecode()
            rebuild(stale, staging.absolute(), say)
        if not all(job.error for job in jobs):
            _update_index(out, say)
    return jobs


def _without_datasets_code(
    requests: Sequence[Request], say: Callable[[str], None]
) -> Sequence[Request]:
    """One answer holds for all requests, because they share their kernels."""
    dataset = dataset_with_code(path for request in requests for path in request.folders())
    if dataset is None:
        return requests
    if Path("notebooks").is_dir():
        say(
            f"The notebooks and modules here are not used: {dataset} is data, and a dataset never "
            "supplies code. Keep your own in a working folder outside it."
        )
    return [replace(request, shipped_only=True) for request in requests]


def _placed(requests: Sequence[Request], out: Path) -> dict[Path, Request]:
    """Each request by its folder, which must touch no data."""
    placed: dict[Path, Request] = {}
    for request in requests:
        other = placed.setdefault(folders.folder_for(request.name, out), request)
        if other.path.resolve() != request.path.resolve():
            raise InputError(
                f"{other.dataset} and {request.dataset} are both named '{request.name}'. "
                "Set another name in a dataset.toml, or report one with another --out."
            )
    for folder in placed:
        for data in (path for request in requests for path in request.folders()):
            folders.refuse_overlap(folder, data)
    return placed


def _plan(request: Request, folder: Path, code: inputs.Code, force: bool) -> Job:
    source = folders.source_id(request.path, folder.parent)
    folders.refuse_foreign(folder, source)
    data = inputs.data_digest(request)
    keys = {
        path: inputs.digest(data, code.notebook_digest(path))
        for path in inputs.notebooks_for(request)
    }
    named = {path.name: key for path, key in keys.items()}
    user_notebooks = [path.name for path in keys if inputs.is_own(path)]
    earlier = None if force else folders.read_state(folder)
    parts = earlier.notebooks if earlier else {}
    return Job(
        request=request,
        folder=folder,
        source=source,
        data=data,
        keys=keys,
        user_notebooks=user_notebooks,
        report_key=inputs.digest(named, user_notebooks, code.layout_digest),
        kept={name: p for name, p in parts.items() if p.is_current(named.get(name, ""), folder)},
    )


def _update_index(out: Path, say: Callable[[str], None]) -> None:
    """The page carries the digest of what it lists, which also marks it as ours."""
    reports = folders.built_reports(out)
    stamp = inputs.digest([(name, state.report.key) for name, state in reports])
    index = out / INDEX_FILE
    page = index.read_bytes() if index.is_file() else b""
    if index.exists() and b'name="nvmelab-index"' not in page:
        say(f"{index} is left as it is, because nvmelab report did not make it.")
    elif stamp.encode() not in page:
        from nvmelab.report.html import index_page

        content = index_page(reports, stamp).encode()
        try:
            replace_file(index, content)
        except NotOursError:
            say(moved_note(index, move_aside(index)))
            replace_file(index, content)
