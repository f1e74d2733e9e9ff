"""sysstat counts offline CPUs in its header, and leaves them out of its rows and of `all`."""

import json
import re
import shutil

import pytest

import nvmelab
from nvmelab.datasets.campaign.cpu_columns import quick_usage
from nvmelab.datasets.cpu import plateau, usage
from nvmelab.formats.detect import read_content
from nvmelab.formats.sysstat.json_capture import read_sysstat_json
from tests.datasets.campaign.test_speed import ALWAYS, CAPTURES, FORMAT_1
from tests.formats.made import sadf, sample

BANNER = "Linux 6.1.0 (host) 01/05/25 _x86_64_ (4 CPU)\n\n"


def sar(*samples):
    """Each sample has the busy percentage of its rows, by their labels."""
    lines = [
        f"10:00:{second:02} {label} {busy:.2f} {100 - busy:.2f}\n"
        for second, rows in enumerate(samples, start=1)
        for label, busy in rows.items()
    ]
    return f"{BANNER}10:00:00 CPU %user %idle\n{''.join(lines)}"


def read(text):
    """The online CPUs, the busy cores, and the names of the findings."""
    capture = read_content(text.encode())
    row = usage(capture.samples)
    return row["cpus"], pytest.approx(row["busy"]), [each.check for each in capture.findings]


def with_more_cpus(text):
    text, changes = re.subn(r'(?<="number-of-cpus": )\d+|(?<=\()\d+(?= CPU\))', "8", text)
    assert changes == 1
    return text


def test_an_imported_capture_counts_the_cpus_that_have_rows(tmp_path):
    (tmp_path / "sar.json").write_text(sample("sadf-offline.json"))
    data = nvmelab.load(tmp_path)
    assert data.points["busy_cores"].tolist() == [2]
    assert data.cpu["cpus"].tolist() == [2]
    assert "cpus-offline" in set(data.findings["check"])


@pytest.mark.parametrize("name", ["sadf.json", "mpstat.json", "mpstat-topology.txt"])
def test_offline_cpus_change_no_number_in_any_format(name):
    whole, offline = (
        read_content(text.encode()) for text in (sample(name), with_more_cpus(sample(name)))
    )
    assert usage(plateau(offline)) == usage(plateau(whole))


def test_the_offline_cpus_need_not_be_the_last():
    assert read(sar({"all": 60, 0: 100, 2: 20})) == (2, 1.2, ["cpus-offline"])


def test_cpus_go_offline_and_come_back_within_a_capture():
    four, two = (dict.fromkeys(["all", *range(count)], 100) for count in (4, 2))
    assert read(sar(four, two, two, four)) == (4, 3, [])


def test_a_last_sample_that_was_cut_short_keeps_the_count_of_the_one_before():
    two = {"all": 50, 0: 50, 1: 50}
    assert read(sar(two, {"all": 50, 0: 50})) == (2, 1, ["cpus-offline"])


def test_a_damaged_row_is_of_an_online_cpu():
    text = sar({"all": 50, 0: 50, 1: 50, 2: 50, 3: 50}).replace(" 1 50.00 50.00", " 1 50.00 5")
    assert read(text) == (4, 2, [])


@pytest.mark.parametrize("rows", [{"all": 50, 0: 100, 1: 100}, {"all": 50, 0: 0, 1: 100 / 3}])
def test_rows_that_do_not_account_for_all_are_a_selection_of_the_cpus(rows):
    assert read(sar(rows)) == (4, 2, ["cpus-assumed"])


def test_a_capture_without_rows_for_each_cpu_says_what_it_assumes():
    assert read(sar({"all": 50})) == (4, 2, ["cpus-assumed"])


def test_the_quick_reader_of_campaigns_counts_the_cpus_that_have_rows():
    data = CAPTURES[0][0]
    whole = quick_usage(data, ALWAYS)
    assert whole and quick_usage(with_more_cpus(data.decode()).encode(), ALWAYS) == whole


def test_a_campaign_trusts_its_rows_however_far_they_are_from_all():
    """Idle CPUs without ticks weigh little in `all`."""
    document = json.loads(with_more_cpus(sadf([90, 90], cpus=2)))
    for entry in document["sysstat"]["hosts"][0]["statistics"]:
        entry["cpu-load"][1:] = [{"cpu": "0", "usr": 100}, {"cpu": "1", "idle": 100}]
    capture = read_sysstat_json(json.dumps(document), lists_every_cpu=True)
    assert usage(capture.samples)["busy"] == 1


def test_a_campaign_with_offline_cpus_has_the_same_results(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "campaign", ignore=_all_but_one_point)
    before = nvmelab.load(folder)
    assert before.points["iops_per_core"].notna().any()
    for path in folder.rglob("sar.json"):
        path.write_text(with_more_cpus(path.read_text()))
    after = nvmelab.load(folder)
    assert after.points.equals(before.points) and after.cpu.equals(before.cpu)


def _all_but_one_point(folder, names):
    return sorted(names)[1:] if folder.endswith("/runs") else []
