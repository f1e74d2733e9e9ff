"""`nvmelab run`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nvmelab.model.errors import InputError


def run(
    plan: Annotated[str, typer.Argument(help="A shipped plan's name, or a TOML file.")],
    rig: Annotated[str, typer.Option(help="A shipped rig's name, or a TOML file.")] = "local",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The campaign's folder; data/<plan>-<rig> unless given."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Override a key of the plan, as in queue_depth=1,32."
        ),
    ] = None,
    fit: Annotated[
        bool, typer.Option("--fit", help="Scale the plan down to a smaller rig.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print the runs, commands and time, and touch nothing."),
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Go on in the background once the hosts are checked.")
    ] = False,
) -> None:
    """Measure a plan on a rig, or resume its campaign."""
    from nvmelab.execution import detaching
    from nvmelab.execution.campaign import CampaignRun
    from nvmelab.execution.dry_run import describe_campaign
    from nvmelab.planning.lab import Lab
    from nvmelab.planning.plan_file import read_plan
    from nvmelab.planning.rig_file import read_rig

    wanted = read_plan(plan, assignments or ())
    spdk_dir = os.environ.get("SPDK_DIR")
    lab = Lab(read_rig(rig), spdk_dir=spdk_dir and os.path.abspath(spdk_dir))
    folder = out or Path("data", f"{wanted.name}-{Path(rig).name.removesuffix('.toml')}")
    campaign = CampaignRun(wanted, lab, folder, shrink=fit)
    if dry_run:
        for change in campaign.fitted:
            print(f"Fitted: {change}.", file=sys.stderr)
        print(*describe_campaign(campaign.points, lab, folder), sep="\n")
        return
    if lab.rig.example:
        raise InputError(
            f"The rig '{lab.rig.name}' is an example, and can only be used with --dry-run."
        )
    cut_loose = detaching.detach(folder) if detach else lambda: None
    if callable(cut_loose):
        status = int(campaign.run(cut_loose))
    elif (status := cut_loose) == 0:
        print(
            f"Running in the background. Follow it with: nvmelab status {folder}", file=sys.stderr
        )
    if folder.exists():
        print(folder)
    raise typer.Exit(status)
