"""CPU use, from sysstat."""

from nvmelab.planning.parts import Commands, Monitor, Placed
from nvmelab.planning.placement.lab import USUAL_CPUS, Lab
from nvmelab.planning.steps.sample_periods import sar_period_s


class Sar(Monitor):
    order = 3

    def requires(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield ("sar_requires",)

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        cpus = lab.known_cpus(host) or USUAL_CPUS
        yield "sar_start", str(sar_period_s(planned.settings, cpus))


PART = Sar()
