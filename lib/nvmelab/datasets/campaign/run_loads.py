"""The loads of all initiators in one run of a campaign. Does not import pandas."""

from pathlib import Path

from nvmelab.datasets.campaign.load_output import read_load
from nvmelab.datasets.campaign.verified import verified_ios
from nvmelab.datasets.tenants import tenant_of
from nvmelab.formats.records import Load
from nvmelab.model.campaign import Run
from nvmelab.model.errors import InputError


def read_loads(folder: Path, run: Run) -> dict[str, Load]:
    """By host. Raises unless each is whole, and then the run has no result."""
    loads = {}
    for name, host in run.hosts.items():
        try:
            if host.role != "target":
                loads[name] = load = read_load(folder / name)
                if verified := verified_ios(folder / name):
                    load.verified_ios = verified.total()
                    for part in load.tenants:  # Several parts may be one tenant's.
                        part.verified_ios = verified.pop(tenant_of(part), None)
        except InputError as error:
            raise InputError(f"{name}/{error}") from None
    if not loads:
        raise InputError("run.json names no initiator")
    return loads
