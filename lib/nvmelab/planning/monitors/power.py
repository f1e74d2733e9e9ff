"""Power, where RAPL or IPMI offers it."""

from nvmelab.planning.parts import Commands, Monitor, Placed, sample_period_s
from nvmelab.planning.placement.lab import Lab


class Power(Monitor):
    order = 2

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield "power_start", sample_period_s(planned.settings)


PART = Power()
