"""What was asked of `nvmelab run`, as its campaign keeps it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nvmelab.execution.run.secret_filter import argument_without, toml_without
from nvmelab.model.campaign import Request
from nvmelab.model.plan import Plan

PLAN_FOLDER = "plan"
RIG_FILE = "rig.toml"


class Asked(NamedTuple):
    request: Request
    files: dict[str, str]  # The text of the plan and the rig, by their paths in the campaign.


def asked(
    command: Sequence[str],
    assignments: Sequence[str],
    *,
    fit: bool,
    plan_files: Sequence[Path],
    rig_file: Path | None,
) -> Asked:
    request = Request(
        command=tuple(map(_word, command)), overrides=tuple(map(_word, assignments)), fit=fit
    )
    paths = {RIG_FILE: rig_file} if rig_file else {}
    for path in dict.fromkeys(plan_files):
        name = f"{PLAN_FOLDER}/{path.name}"
        paths[f"{PLAN_FOLDER}/{len(paths)}-{path.name}" if name in paths else name] = path
    texts = {name: toml_without(path) for name, path in paths.items()}
    return Asked(request, texts)


def files_of(plan: Plan, top: Path) -> list[Path]:
    return [top, *(Path(experiment.file) for experiment in plan.experiments)]


def _word(word: str) -> str:
    """JSON cannot hold the bytes of a path that is not UTF-8."""
    return argument_without(word).encode(errors="replace").decode()
