"""CPU use, from sysstat."""

from nvmelab.planning.lab import Lab
from nvmelab.planning.parts import Commands, Monitor, Placed


class Sar(Monitor):
    order = 3

    def requires(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield ("sar_requires",)

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield ("sar_start",)


PART = Sar()
