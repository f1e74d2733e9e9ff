"""Plans and rigs for tests that ask no host."""

from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.plan_file import read_plan
from nvmelab.planning.spec.points import plan_points
from nvmelab.planning.spec.rig_file import read_rig
from nvmelab.planning.steps.forecast import forecast
from nvmelab.planning.steps.history import History


def lab_of(rig="intel-23.01"):
    return Lab(read_rig(str(rig)), spdk_dir="/spdk")


def written(folder, text, name="plan"):
    path = folder / f"{name}.toml"
    path.write_text(text)
    return str(path)


def one_experiment(folder, keys):
    return written(folder, f'[[experiment]]\nname = "e"\n{keys}')


def points_of(plan, lab, *assignments, fit=False):
    return plan_points(read_plan(plan, assignments), lab, shrink=fit)[0]


def steps_of(plan, lab, *assignments, fit=False):
    return forecast(points_of(plan, lab, *assignments, fit=fit), lab, History())


def commands(step, name=None, host=None):
    calls = [call for phase in (*step.phases, step.always) for call in phase]
    every = [each for call in calls if host in (None, call.host) for each in call.commands]
    return [each for each in every if name in (None, each[0])]
