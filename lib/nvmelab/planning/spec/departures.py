"""Where a shipped plan departs from the published method that it repeats."""

from pathlib import Path

import msgspec

from nvmelab.model import resources
from nvmelab.model.plan import Plan
from nvmelab.model.tomlfile import convert, read_toml


class _Departure(msgspec.Struct):
    plans: list[str]
    text: str


class _File(msgspec.Struct):
    departure: list[_Departure]


def departures(plan: Plan) -> list[str]:
    """Empty for a plan that repeats no study. A copy of a shipped plan is known by its name."""
    path = resources.find("runners/departures.toml")
    assert path, "the runners ship with nvmelab"
    used = {Path(experiment.file).stem for experiment in plan.experiments}
    listed = convert(read_toml(path), _File, str(path)).departure
    return [each.text for each in listed if used.intersection(each.plans)]
