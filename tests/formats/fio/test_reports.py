import json

import pytest

from nvmelab.formats.detect import read_content
from nvmelab.formats.fio.log import rate_by_second, read_log
from nvmelab.model.errors import InputError
from tests.formats.made import START_S, job, pooled, report, sample

FAST, SLOW = {10_000: 9_000}, {100_000: 1_000}


def checks(text):
    return [finding.check for finding in read_content(text.encode()).findings]


def test_directions_pool_by_count():
    (row,) = pooled(report(job(FAST, SLOW, options={"rw": "randrw", "rwmixwrite": "10"})))
    assert (row["iops"], row["lat_mean_us"], row["p50_us"], row["p99_us"]) == (1000, 19, 10, 100)
    assert (row["pattern"], row["read_pct"], row["write_iops"]) == ("randrw", 90, 100)


def test_percentiles_without_histograms_give_only_bounds():
    (row,) = pooled(report(job(FAST, histogram=False), job(SLOW)))
    assert "p99_us" not in row
    assert (row["p99_us_low"], row["p99_us_high"], row["p99_us_interval"]) == (10, 100, "bounds")


@pytest.mark.parametrize(
    "wrap",
    [
        "\ufeff{}",
        "note: both iodepth >= 1 and synchronous I/O engine are selected\n{}",
        "{{ not json }}\n{}done\n",
        '{{"tool": "wrapper", "result": {}}}',
        "[{}]",
    ],
)
def test_the_report_is_found_among_other_text(wrap):
    assert pooled(wrap.format(report(job(FAST))).replace("\n", "\r\n"))[0]["iops"] == 900


def test_nan_and_sorted_keys_are_read():
    text = report(job(FAST)).replace('"error" : 0', '"error" : 0, "usr_cpu" : -nan')
    assert pooled(text)[0]["iops"] == 900
    assert (
        pooled("x\n" + json.dumps(json.loads(report(job(FAST))), sort_keys=True))[0]["iops"] == 900
    )


def test_clients_add_and_their_summary_is_skipped():
    hosts = [job(FAST, hostname="a"), job(SLOW, hostname="b"), job(FAST, jobname="All clients")]
    shared = {"global options": [{"hostname": "a", "port": 1, "bs": "4k"}]}
    (row,) = pooled(report(*hosts, key="client_stats", **shared))
    assert (row["iops"], row["initiators"], row["devices"]) == (1000, 2, 2)


def test_interim_reports_are_replaced_and_appended_ones_are_kept():
    interim = report(job(SLOW, runtime_s=5, elapsed=6), end_s=START_S + 5)
    final = report(job(FAST, elapsed=11))
    again = report(job(SLOW, elapsed=11), end_s=START_S + 21)
    assert [row["iops"] for row in pooled(interim + final + again)] == [900, 100]


def test_a_cut_last_report_is_named():
    assert checks(report(job(FAST)) + report(job(FAST))[:200]) == ["damaged-file"]


@pytest.mark.parametrize(("elapsed", "runs"), [(11, 1), (21, 2)])
def test_elapsed_time_tells_whether_groups_took_turns(elapsed, runs):
    text = report(job(FAST, elapsed=elapsed), job(SLOW, groupid=1, elapsed=elapsed))
    assert len(pooled(text)) == runs


def test_jobs_measured_at_different_times_are_noticed():
    assert checks(report(job(FAST), job(SLOW, options={"startdelay": "8s"}))) == ["jobs-overlap"]
    assert checks(report(job(FAST), job(SLOW))) == []


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (report(job(FAST, error=5)), "failed"),
        (report(job({})), "failed"),
        ("fio: terminating on signal 2\n" + report(job(FAST)), "interrupted"),
    ],
)
def test_status(text, status):
    assert read_content(text.encode()).loads[0].status == status


def test_renamed_directions_are_not_lost():
    assert pooled(report(job({}, SLOW)).replace('"write"', '"finish"'))[0]["iops"] == 100


def test_each_filename_line_adds_devices():
    names = '"filename" : "/dev/b:/dev/c\\\\:d", "filename" : "/dev/a"'
    assert pooled(report(job(FAST)).replace('"filename" : "/dev/a"', names))[0]["devices"] == 3


def test_a_synchronous_engine_keeps_one_io_in_flight():
    text = report(job(FAST, options={"ioengine": "psync", "numjobs": "2"}))
    assert read_content(text.encode()).loads[0].in_flight == 2


def test_version_2_has_microseconds_and_bins_by_index():
    bins = {"FIO_IO_U_PLAT_BITS": 6, "100": 98, "101": 0, "200": 2}
    read = {"iops": 10, "bw": 40, "clat": {"mean": 103, "bins": bins}, "lat": {"mean": 105}}
    (row,) = pooled(report({"jobname": "old", "read": read}))
    assert (row["lat_mean_us"], row["p50_us"], row["p99_us"]) == (105, 100, 290)
    assert (row["block_kib"], row["percentile_of"]) == (4, "clat")


def test_version_2_text():
    (row,) = pooled(sample("fio-2.1.txt"))
    assert row["iops"] == pytest.approx(200_000.6)
    assert row["bw_mibps"] == pytest.approx(1171.9 + 390.625)
    assert row["lat_mean_us"] == pytest.approx(0.75 * 100 + 0.25 * 340)
    assert (row["p99_us_low"], row["p99_us_high"]) == (200, 2000)
    assert [row[name] for name in ("read_pct", "block_kib", "jobs", "devices")] == [75, 8, 2, 1]


def test_text_that_lacks_a_job_is_refused():
    text = sample("fio-3.41.txt")
    with pytest.raises(InputError, match="cut short"):
        pooled(text[: text.rfind("a: (groupid")])


@pytest.mark.parametrize("name", ["fio-2.1.txt", "fio-3.41-status.terse"])
def test_appended_invocations_are_not_added(name):
    assert pooled(sample(name) * 2) == pooled(sample(name)) * 2


def test_a_slower_terse_run_of_the_same_size_is_not_an_interim_report():
    fields = sample("fio-3.41-status.terse").splitlines()[-1].split(";")
    slower = [*fields[:8], "9000", *fields[9:]]
    assert len(pooled(f"{';'.join(fields)}\n{';'.join(slower)}\n")) == 2


def test_a_rate_that_cannot_be_read_is_not_left_out_of_the_sum():
    with pytest.raises(InputError, match="a rate cannot be read"):
        pooled(sample("fio-2.1.txt").replace("iops=50000", "iops=?"))


def test_logs_line_up_by_time():
    early = read_log("999, 100, 0, 0\n1999, 300, 0, 0\n")
    halves = read_log("500, 10, 1, 0\n1000, 30, 1, 0\n1500, 50, 1, 0\n2001, 50, 1, 0\n2500, 9")
    assert rate_by_second([early, halves]).tolist() == pytest.approx([120, 350], abs=1)


def test_a_second_without_an_entry_had_no_io():
    log = read_log("".join(f"{second}000, 100, 0, 0\n" for second in (1, 2, 3, 5, 6)))
    assert rate_by_second([log]).tolist() == [100, 100, 100, 0, 100, 100]


@pytest.mark.parametrize(
    ("options", "block_kib"),
    [
        ({"bssplit": "4k/99:8k/1"}, None),
        ({"bsrange": "4k-8k"}, None),
        ({"bssplit": "4k/100"}, 4),
        ({"bs": "64k,4k"}, 4),
    ],
)
def test_only_one_block_size_is_a_factor(options, block_kib):
    assert pooled(report(job(FAST, options=options)))[0]["block_kib"] == block_kib


def test_directions_of_different_sizes_have_no_block_size():
    mixed = job(FAST, FAST, options={"rw": "randrw", "bs": "4k,64k"})
    mixed["write"]["bw_bytes"] *= 16
    assert pooled(report(mixed))[0]["block_kib"] is None


@pytest.mark.parametrize(
    ("options", "pattern", "read_pct"),
    [
        ({"rw": "randwrite"}, None, 90),
        ({"rw": "randwrite", "verify": "md5"}, "randwrite", 0),
    ],
)
def test_counts_overrule_options_that_they_contradict(options, pattern, read_pct):
    (row,) = pooled(report(job(FAST, SLOW, options=options)))
    assert (row.get("pattern"), row["read_pct"]) == (pattern, read_pct)


@pytest.mark.parametrize(("mix", "found"), [("88", []), ("70", ["mix-missed"])])
def test_a_mix_that_was_not_achieved_is_noticed(mix, found):
    assert checks(report(job(FAST, SLOW, options={"rw": "randrw", "rwmixread": mix}))) == found


def test_a_clients_lost_options_are_not_taken_as_defaults():
    lost = job(FAST, groupid=1, hostname="a")
    del lost["job options"]
    shared = {"global options": {"ioengine": "libaio"}}
    (row,) = pooled(report(lost, key="client_stats", **shared))
    assert (row["engine"], row["read_pct"]) == ("libaio", 100)
    assert not {"pattern", "iodepth", "devices"}.intersection(row)


def test_brackets_in_a_name_are_not_nesting():
    assert pooled(report(job(FAST, jobname="[" * 500)))[0]["iops"] == 900


def test_fios_own_user_time_is_a_share_of_its_jobs_runtime():
    (load,) = read_content(sample("fio-3.41-plus.json").encode()).loads
    assert load.user_cpu_s == pytest.approx(0.275)
