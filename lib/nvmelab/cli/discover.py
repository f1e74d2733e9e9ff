"""`nvmelab discover`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def discover(
    target: Annotated[
        str,
        typer.Option(
            metavar="SSH", help="The host with the drives, as ssh takes it. local is this machine."
        ),
    ] = "local",
    initiators: Annotated[
        list[str] | None,
        typer.Option("--initiator", metavar="SSH", help="A host that connects to the target."),
    ] = None,
    ssh_config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An OpenSSH configuration to use in place of your own."),
    ] = None,
) -> None:
    """Look at this machine or the hosts named, and print a rig. It changes nothing."""
    from concurrent.futures import ThreadPoolExecutor

    from nvmelab.execution.discovery.host_facts import ask
    from nvmelab.execution.discovery.rig_text import RigText

    with ThreadPoolExecutor() as pool:
        holder, *others = pool.map(
            lambda host: ask(host, ssh_config), [target, *(initiators or ())]
        )
    rig = RigText(holder, others, ssh_config)
    print(rig.text, end="")
    for warning in rig.warnings if not sys.stdout.isatty() else ():
        print(warning, file=sys.stderr)
