"""The busy and idle ticks of a polling target, whose cores always look busy to sar."""

from nvmelab.model.plan import Settings
from nvmelab.planning.parts import Commands, Monitor, Placed, sample_period_s, target_of
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.steps.sample_periods import least_period_s

_BYTES_PER_REACTOR = 400  # What a reactor and its threads add to each sample.


class Reactors(Monitor):
    order = 1

    def applies(self, point: Settings) -> bool:
        return target_of(point).has_reactors

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        if host == lab.target:
            point, topology = planned.settings, planned.topology
            least_s = least_period_s(point, len(topology.all_target_cpus) * _BYTES_PER_REACTOR)
            period_s = max(float(sample_period_s(point)), least_s)
            yield "reactors_start", f"{period_s:g}", str(len(topology.target_cpus))


PART = Reactors()
