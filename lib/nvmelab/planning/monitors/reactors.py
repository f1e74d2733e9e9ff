"""The busy and idle ticks of a polling target, whose cores always look busy to sar."""

from nvmelab.model.plan import Settings
from nvmelab.planning.lab import Lab
from nvmelab.planning.parts import Commands, Monitor, Placed, sample_period_s, target_of


class Reactors(Monitor):
    order = 1

    def applies(self, point: Settings) -> bool:
        return target_of(point).has_reactors

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        if host == lab.target:
            processes = len(planned.topology.target_cpus)
            yield "reactors_start", sample_period_s(planned.settings), str(processes)


PART = Reactors()
