import configparser
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nvmelab.model.errors import InputError
from nvmelab.model.plan import Settings
from nvmelab.planning.follow_ups import Measured, next_points
from nvmelab.planning.placement.job_rates import least_iops, with_rates
from nvmelab.planning.placement.volumes import Job
from tests.planning.labs import commands, lab_of, one_experiment, points_of, steps_of


def sections(step):
    """Of every host's job file."""
    for _, name, text in commands(step, "write_file"):
        if name == "job.fio":
            (parsed := configparser.ConfigParser(interpolation=None)).read_string(text)
            yield from (dict(parsed[each]) for each in parsed.sections() if each != "global")


@pytest.mark.parametrize("initiator", ["kernel", "spdk"])
def test_the_rate_is_the_total_over_hosts_jobs_and_directions(tmp_path, initiator):
    keys = f'transport = "tcp"\ninitiator = "{initiator}"\ninitiators = 2\ndevices = 6\njobs = 8'
    keys += '\npattern = "randrw"\nread_pct = 70\noffered_iops = 120_000\nrepeats = 1'
    (step,) = (s for s in steps_of(one_experiment(tmp_path, keys), lab_of()) if s.kind == "measure")
    jobs = list(sections(step))
    reads, writes = zip(*(map(int, job["rate_iops"].split(",")) for job in jobs), strict=True)
    assert (len(jobs), sum(reads), sum(writes)) == (8, 84_000, 36_000)
    on_device = Counter()
    for job, rate in zip(jobs, reads, strict=True):
        on_device[job["filename"]] += rate
    assert list(on_device.values()) == [14_000] * 6


@given(st.integers(1, 10**7), st.integers(0, 100), st.lists(st.integers(1, 3), min_size=1))
def test_no_job_is_left_without_a_limit(total, read_pct, sizes):
    point = Settings(pattern="randrw", read_pct=read_pct, offered_iops=total)
    jobs = with_rates(point, [Job(tuple(range(size)), 1) for size in sizes])
    reads, writes = zip(*(job.rates for job in jobs), strict=True)
    total = max(total, least_iops(point, jobs))
    assert sum(reads) + sum(writes) == total and abs(sum(reads) - total * read_pct / 100) <= 0.5
    assert (min(reads) > 0, min(writes) > 0) == (read_pct > 0, read_pct < 100)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('offered_iops = 9\ntool = "perf"\ntransport = "pcie"', "perf cannot hold a rate"),
        ("offered_iops = 9\noffered_pct = 50", "either it or offered_iops"),
        ("offered_pct = 9\nfio_options.rate_process = 'poisson'", "rate_process: it would change"),
        ("offered_iops = 9\njobs = 4\npattern = 'randrw'\nread_pct = 70", "offer at least 14 "),
        ("offered_iops = 0", "offered_iops"),
        ("offered_pct = 500", "offered_pct"),
    ],
)
def test_a_load_that_cannot_be_held_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        points_of(one_experiment(tmp_path, keys), lab_of())


def test_a_share_is_of_the_peaks_mean_and_is_worked_out_once():
    peak, asked = (
        Measured(Settings(), [{"iops": 120_000}, {"iops": 126_912}]),
        [{"offered_pct": 50}],
    )
    (made,) = next_points(asked, peak, [])
    assert (made.offered_pct, made.offered_iops) == (50, 61_700)
    assert next_points(asked, peak._replace(runs=[{"iops": 9}]), [Measured(made, [])]) == []


@pytest.mark.parametrize(
    ("rig", "stacks"),
    [
        ("local", [("file", None, "kernel")]),
        ("vm", [("tcp", "kernel", "kernel"), ("tcp", "spdk", "spdk")]),
        ("array", [("tcp", "external", "kernel"), ("tcp", "external", "spdk")]),
    ],
)
def test_the_shipped_plan_takes_what_the_rig_has(rig, stacks):
    points = [each.settings for each in points_of("load-curve", lab_of(rig))]
    assert [(each.transport, each.target, each.initiator) for each in points] == stacks


def test_a_rate_that_is_set_takes_the_place_of_the_plans_shares():
    points = points_of("load-curve", lab_of("local"), "offered_iops=100,200")
    assert [(p.point.factors["offered_iops"], p.point.follow_ups) for p in points] == [
        (100, ()),
        (200, ()),
    ]
