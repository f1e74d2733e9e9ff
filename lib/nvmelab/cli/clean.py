"""`nvmelab clean`."""

import sys
from typing import Annotated

import typer

from nvmelab.model.errors import Exit, InputError


def clean(
    rig: Annotated[str, typer.Option(help="A shipped rig's name, or a TOML file.")] = "local",
) -> None:
    """Undo what a killed run left on a rig's hosts, and nothing else."""
    from nvmelab.execution.run.cleaning import clean_hosts
    from nvmelab.planning.placement.lab import Lab
    from nvmelab.planning.spec.rig_file import read_rig

    lab = Lab(read_rig(rig))
    if lab.rig.example:
        raise InputError(f"The rig '{lab.rig.name}' is an example, and has no hosts to clean.")
    if lab.rig.vm:
        print("Guests end with their run, so there is nothing to clean.")
        return
    errors = clean_hosts(lab)
    for host, host_errors in errors.items():
        print(
            *host_errors or [f"{host}: clean"],
            sep="\n",
            file=sys.stderr if host_errors else sys.stdout,
        )
    if any(errors.values()):
        raise typer.Exit(Exit.FAILED)
