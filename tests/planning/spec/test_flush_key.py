"""The plan key `flush`."""

import pytest

from nvmelab.model.errors import InputError
from nvmelab.planning.spec.points import remarks
from tests.planning.labs import lab_of, one_experiment, points_of

WRITES = 'pattern = "randwrite"\n'
FSYNC = f'{WRITES}flush = "fsync"\ntransport = "pcie"\n'


def planned(tmp_path, keys):
    return points_of(one_experiment(tmp_path, keys), lab_of())


def test_a_sweep_keeps_one_engine_and_its_reads_run_once(tmp_path):
    keys = 'pattern = ["randread", "write"]\nflush = ["none", "fsync", "fdatasync"]'
    factors = [each.point.factors for each in planned(tmp_path, keys)]
    assert [each.get("flush") for each in factors] == [None, "none", "fsync", "fdatasync"]
    assert {each["engine"] for each in factors} == {"io_uring"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('flush = "fsync"', "no point writes"),
        (f'{FSYNC}tool = "perf"', "perf sends no flush"),
        (f'{FSYNC}initiator = "spdk"', "without sending it"),
        (f'{FSYNC}initiator = "spdk"\nengine = "spdk"', "NVMe driver sends no flush"),
        (f'{FSYNC}engine = "io_uring_cmd"', "bypasses"),
        (f'{WRITES}flush = "fdatasync"\nengine = "libaio"', "fsync in place of fdatasync"),
        (f"{FSYNC}fio_options.fdatasync = 8", "either it or fio's own option fdatasync"),
        (f'{FSYNC}labels.flush = "yes"', "give the label another name"),
        (f"{WRITES}limit.flush_p99_us = 500", "only writes with a flush"),
        (f'{WRITES}flush = "always"', "flush"),
    ],
)
def test_a_flush_that_would_not_be_in_effect_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        planned(tmp_path, keys)


def test_a_limit_is_on_the_flush(tmp_path):
    keys = f'{WRITES}flush = ["none", "fsync"]\nlimit.p99_us = 500'
    plain, flushed = (each.point for each in planned(tmp_path, keys))
    assert plain.factors["latency_limit"] == "p99 ≤ 500 µs"
    assert flushed.factors["latency_limit"] == "flush p99 ≤ 500 µs"
    assert flushed.follow_ups == ({"limit": {"flush_p99_us": 500}},)


def test_fios_own_option_and_a_label_leave_a_point_as_it_was_stored(tmp_path):
    keys = f'{WRITES}fio_options.fsync = 1\nlabels.flush = "yes"\nlimit.p99_us = 500'
    (each,) = points = planned(tmp_path, keys)
    assert each.point.id == "e-20e8f3b0"  # As the first release named its folder.
    assert "is on the write without its flush" in remarks(points, lab_of())[0]
