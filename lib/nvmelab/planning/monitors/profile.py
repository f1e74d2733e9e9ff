"""The call stacks of every CPU, from Linux's perf."""

from nvmelab.model.plan import Settings
from nvmelab.planning.parts import Commands, Monitor, Placed
from nvmelab.planning.placement.lab import Lab


class Profile(Monitor):
    order = 4
    own_run = True

    def applies(self, point: Settings) -> bool:
        return point.profile

    def requires(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield ("profile_requires",)

    def start(self, host: str, planned: Placed, lab: Lab) -> Commands:
        yield "profile_start", str(planned.settings.ramp_s), str(planned.settings.runtime_s)


PART = Profile()
