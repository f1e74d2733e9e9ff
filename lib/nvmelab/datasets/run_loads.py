"""The loads of all initiators in one run of a campaign. Does not import pandas."""

from pathlib import Path

from nvmelab.datasets.loads import read_load
from nvmelab.formats.records import Load
from nvmelab.model.campaign import Run
from nvmelab.model.errors import InputError


def read_loads(folder: Path, run: Run) -> dict[str, Load]:
    """By host. Raises unless each is whole, and then the run has no result."""
    loads = {}
    for name, host in run.hosts.items():
        try:
            if host.role != "target":
                loads[name] = read_load(folder / name)
        except InputError as error:
            raise InputError(f"{name}/{error}") from None
    if not loads:
        raise InputError("run.json names no initiator")
    return loads
