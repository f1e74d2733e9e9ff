import subprocess

import pytest

from nvmelab.datasets.cpu import in_window, plateau, usage
from nvmelab.formats import monitors
from nvmelab.formats.detect import read_content
from nvmelab.model.errors import InputError
from tests.formats.made import START_S, sadf, sample

HEADER = "Linux 6.1.0 (host) 01/05/25 _x86_64_ (2 CPU)\n\n"


def busy(text, cut=lambda capture: capture.samples):
    capture = read_content(text.encode())
    return usage(cut(capture))["busy"]


@pytest.mark.parametrize(
    ("name", "cores"),
    [("sadf.json", 1.97075), ("mpstat.json", 2), ("mpstat-topology.txt", 2), ("sar-de.txt", 1.5)],
)
def test_busy_is_all_but_idle_iowait_and_steal(name, cores):
    assert busy(sample(name)) == pytest.approx(cores)


def test_real_sar_gives_the_same_as_text_and_as_json(tmp_path):
    def output(*command):
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    text = output("sar", "-u", "ALL", "-P", "ALL", "-r", "-o", "raw", "1", "2")
    assert busy(text) == pytest.approx(busy(output("sadf", "-j", "raw", "--", "-A")), abs=0.05)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("11:59:59 AM", "12:00:01 PM"),
        ("11:59:59 PM", "12:00:01 AM"),
        ("23时59分59秒", "00时00分01秒"),
    ],
)
def test_clocks(before, after):
    text = f"{HEADER}{before} CPU %user %idle\n{after} all 50.0% 50.0%\n"
    (only,) = read_content(text.encode()).samples
    assert only.end_s - only.start_s == 2


def test_a_cpu_that_is_off_line_is_not_busy():
    rows = "10:00:01 all 50.00 50.00\n10:00:01 0 50.00 50.00\n10:00:01 1 0.00 0.00\n"
    assert busy(f"{HEADER}10:00:00 CPU %user %idle\n{rows}") == 0.5


def test_a_line_cut_inside_its_idle_share_is_left_out():
    rows = "10:00:01 all 5.00 95.00\n10:00:02 all 5.00 9"
    assert busy(f"{HEADER}10:00:00 CPU %user %idle\n{rows}") == pytest.approx(0.1)


def test_unclosed_json_keeps_its_whole_samples():
    capture = read_content(sadf([10, 20, 90])[:-60].encode())
    assert usage(capture.samples)["busy"] == pytest.approx(0.6)
    assert capture.findings[0].check == "damaged-file"
    with pytest.raises(InputError, match="no CPU samples"):
        busy(sadf([]))


def test_only_samples_that_are_certainly_within_the_window_count():
    text = sadf([0, 40, 100, 100, 100, 70, 0])
    assert busy(text, lambda capture: in_window(capture, START_S + 1.5, START_S + 6.5)) == 4


@pytest.mark.parametrize(
    ("shares", "cores"),
    [([0, 1, 30, 50, 50, 50, 26, 0], 2), ([0, 100, 0, 20, 25, 25, 25, 15, 0], 1), ([50, 50], 2)],
)
def test_plateau(shares, cores):
    assert busy(sadf(shares), plateau) == cores


def test_reactors_count_ticks_within_the_window():
    line = '{"time_s":%d,"process":%d,"result":{"reactors":[{"lcore":0,"busy":%d,"idle":%d}]}}\n'
    ticks = [(1, 0, 0, 0), (5, 0, 0, 400), (9, 0, 300, 500), (5, 1, 0, 0), (9, 1, 100, 300)]
    text = "".join(line % each for each in ticks) + line[:30]
    assert monitors.reactor_busy_pct(text, (4, 10)) == 50
    assert monitors.reactor_busy_pct(text, (4, 6)) is None


def test_power_survives_a_wrap_and_prefers_ipmi():
    readings = [(1, 0), (5, 900_000_000), (6, 950_000_000), (7, 0)]
    rapl = "".join(f"{at}\tpackage-0\tenergy_uj\t{uj}\t1000000000\n" for at, uj in readings)
    assert monitors.mean_watts(rapl, (4, 8)) == 50
    assert monitors.mean_watts(rapl + "5\tipmi\twatts\t300\t\n", (4, 8)) == 300
    assert monitors.mean_watts(rapl, (4, 5)) is None


def test_a_run_that_ipmi_missed_takes_no_power_from_the_packages_alone():
    rapl = "".join(f"{at}\tpackage-0\tenergy_uj\t{at * 50_000_000}\t0\n" for at in range(9))
    assert monitors.mean_watts(rapl + "1\tipmi\twatts\t300\t\n", (4, 8)) is None
    assert monitors.mean_watts(rapl + "5\tipmi\twatts\t0\t\n", (4, 8)) == 50


@pytest.mark.parametrize(("cpus", "checks"), [("0", ["cpu-subset"]), ("01", [])])
def test_a_capture_of_some_cpus_says_so(cpus, checks):
    rows = "".join(f"10:00:01 {cpu} 50.00 50.00\n" for cpu in cpus)
    capture = read_content(f"{HEADER}10:00:00 CPU %user %idle\n{rows}".encode())
    assert [finding.check for finding in capture.findings] == checks


def test_stamps_since_the_epoch():
    rows = f"{START_S + 1} all 100.00 0.00\n{START_S + 2} all 50.00 50.00\n"
    text = f"{HEADER}{START_S} CPU %usr %idle\n{rows}"
    assert read_content(text.encode()).epoch
    assert busy(text) == 1.5
    assert busy(text, lambda capture: in_window(capture, START_S, START_S + 2)) == 2
