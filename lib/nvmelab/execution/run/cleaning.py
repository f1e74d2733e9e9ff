"""Undoes what a killed run left on a rig's hosts."""

import tempfile
from pathlib import Path

from nvmelab.execution.run.interrupts import Interrupts
from nvmelab.execution.run.outcomes import read_outcome
from nvmelab.execution.run.runner import Runner
from nvmelab.model.step import Step
from nvmelab.planning.placement.lab import Lab


def clean_hosts(lab: Lab) -> dict[str, list[str]]:
    """Each host's errors. Taking a host's lock is what undoes an earlier run's changes."""
    step = Step(kind="reset", reason="asked for", phases=())
    errors = {}
    # One at a time, so that initiators disconnect while their target still answers.
    for host in sorted((host.name for host in lab.rig.hosts), key=lambda name: name == lab.target):
        with tempfile.TemporaryDirectory(prefix="nvmelab-") as folder, Interrupts().caught():
            with Runner(lab, [host]) as runner:
                outcome = read_outcome(
                    step, Path(folder), ended_well=runner.execute(step, Path(folder))
                )
            errors[host] = [
                *outcome.errors,
                *([] if runner.restored else [f"{host}: not restored"]),
            ]
    return errors
