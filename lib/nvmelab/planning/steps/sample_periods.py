"""How often a monitor may sample, for its file to stay small however long the run is."""

import math

from nvmelab.model.plan import Settings

# An eighth of what a reader accepts. The file also waits in its host's memory until the run ends.
MONITOR_FILE_BYTES = 32 << 20
_SAR_BYTES_PER_CPU = 170


def least_period_s(point: Settings, sample_bytes: int) -> float:
    """Under `drive_writes` the runtime is only a limit, which the run may reach."""
    return (point.ramp_s + point.runtime_s) * sample_bytes / MONITOR_FILE_BYTES


def sar_sample_bytes(cpus: int) -> int:
    """sadf prints a line for each CPU, and one for all."""
    return (cpus + 1) * _SAR_BYTES_PER_CPU


def sar_period_s(point: Settings, cpus: int) -> int:
    return math.ceil(least_period_s(point, sar_sample_bytes(cpus)))
