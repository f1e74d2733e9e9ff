"""A module for each value of a plan's `tool`. `parts.Generator` says what each gives."""

from collections.abc import Sequence

from nvmelab.model.plan import Settings
from nvmelab.model.step import Command
from nvmelab.planning.loads.fio import PLUGINS, job_file
from nvmelab.planning.parts import generator_of
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.placement.load_devices import kernel_devices, variable
from nvmelab.planning.placement.volumes import Job

__all__ = ["PLUGINS", "job_file", "kernel_devices", "load_commands", "variable"]


def load_commands(point: Settings, jobs: Sequence[Job], lab: Lab) -> tuple[Command, ...]:
    """For the jobs of one host."""
    return tuple(generator_of(point).commands(point, jobs, lab))
