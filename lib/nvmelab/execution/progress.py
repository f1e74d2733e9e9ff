"""How far a campaign is, read from its folder."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from nvmelab.execution import folder as campaign_folder
from nvmelab.execution.stored_runs import history_of, stored_runs
from nvmelab.execution.wording import duration, point_names
from nvmelab.model.campaign import CAMPAIGN_FILE, read_campaign
from nvmelab.model.errors import InputError
from nvmelab.model.plan import Settings
from nvmelab.planning.history import least_repeats


def describe_progress(folder: Path) -> Iterator[str]:
    if not (folder / CAMPAIGN_FILE).is_file():
        raise InputError(f"{folder} is no campaign: it has no {CAMPAIGN_FILE}.")
    campaign = read_campaign(folder)
    stored = stored_runs(folder, campaign.points)
    history = history_of(stored)
    done: Counter[str] = Counter()
    left: Counter[str] = Counter()
    load_s = 0
    for point in campaign.points:
        settings = msgspec.convert(point.settings, Settings)
        good = len(history.results[point.id])
        lacking = (
            0 if history.enough(point.id, settings).stop else max(1, least_repeats(settings) - good)
        )
        done[point.experiment] += good
        left[point.experiment] += lacking
        load_s += lacking * (settings.ramp_s + settings.runtime_s)
    running = campaign_folder.is_held(folder)
    state = "running" if running else "stopped" if left.total() else "complete"
    runs = f"{done.total()} of {(done + left).total()} runs"
    yield f"{campaign.plan} on {campaign.rig.name}: {state}, {runs}"
    for name in done:
        yield f"  {name}: {done[name]} of {done[name] + left[name]}"
    names = point_names(campaign.points)
    for each in stored:
        if each.failure and each.slot.repeat not in history.results[each.slot.point]:
            yield f"Failed: {names[each.slot.point]}, repeat {each.slot.repeat}: {each.failure}"
    if running and (steps := campaign_folder.read_log(folder)):
        step = steps[-1][0]
        yield f"Now: {step.kind}{' ' + names[step.run.point] if step.run else ''}: {step.reason}"
    if left.total():
        resume = "" if running else " The command that started it resumes it."
        yield f"At least {duration(load_s)} left.{resume}"
