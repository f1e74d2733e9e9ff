import pandas as pd
import pytest

from nvmelab.analysis import cores, efficiency
from nvmelab.datasets.published import printed_rows
from tests.analysis.made import dataset, points, published


def hitachi(tolerance_pct):
    data = published("hitachi-2018")
    tables = cores.needed(data.points, cores.goals_of(data), tolerance_pct)
    printed = printed_rows(data, "cores-needed")
    return pd.concat(cores.against_print(cells, printed) for cells in tables)


@pytest.mark.parametrize(("tolerance_pct", "agreeing"), [(0, 48), (5, 53), (10, 54), (11.4, 53)])
def test_hitachis_cells_follow_from_its_measurements(tolerance_pct, agreeing):
    agrees = hitachi(tolerance_pct)["agrees"].dropna()
    assert (len(agrees), agrees.sum()) == (54, agreeing)


def test_no_data_is_either_not_reached_or_not_measured():
    cells = hitachi(10).query("printed == 'No data'")
    assert cells.groupby(["experiment", "outcome"]).size().to_dict() == {
        ("fabric", "not reached"): 10,
        ("local", "not measured"): 3,
    }


def test_default_goals_and_an_unrestricted_targets_busy_cores():
    rows = [
        {"target": "spdk", "target_cores": 1, "busy_cores": 1.2, "iops": 600},
        {"target": "spdk", "target_cores": 2, "busy_cores": 2.2, "iops": 1000},
        {"target": "kernel", "busy_cores": 3.4, "iops": 460},
        {"target": "external", "repeats": 0},
    ]
    (cells,) = cores.needed(points(rows))
    assert set(cells["side"]) == {"target"}
    by_target = cells.set_index(["target", "goal_iops"])
    assert by_target.loc["spdk", "cores"].to_dict() == {250: 1, 500: 1, 1000: 2}
    assert list(by_target.loc[("kernel", 500), ["cores", "cores_of"]]) == [3.4, "measured busy"]
    assert by_target.loc[("kernel", 1000), "outcome"] == "not reached"
    assert set(by_target.loc["external", "outcome"]) == {"not measured"}


def test_jobs_are_not_cores():
    assert cores.needed(points({"jobs": n, "iops": n} for n in (1, 2))) == []


def test_cpu_time_adds_over_hosts_and_averages_over_good_runs():
    statuses = {"a": "ok", "b": "ok", "c": "failed"}
    runs = [
        {"source": s, "status": statuses[s], "point": "p0", "experiment": "trial"} for s in "abc"
    ]
    cpu = [
        {"source": source, "host": host, "role": "initiator", "busy": busy}
        | dict.fromkeys(efficiency.CPU_KINDS, busy / 4)
        for source, busy in (("a", 1), ("b", 2), ("c", 50))
        for host in ("one", "two")
    ]
    (row,) = efficiency.cpu_by_kind(dataset([{}], runs, cpu=cpu)).itertuples()
    assert (row.busy, row.user) == (3, 0.75)
    runs = [run | {"initiators": 2} for run in runs]
    (row,) = efficiency.cpu_by_kind(dataset([{}], runs, cpu=cpu[1:])).itertuples()
    assert row.busy == 4
