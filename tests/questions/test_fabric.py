"""Findings on a fabric's settings and faults, and the layers of a profile."""

import re

import pandas as pd
import pytest

import nvmelab
from nvmelab.datasets.campaign.layers import layer_of
from nvmelab.model.columns import OF_FAULTS, OF_PLANS
from nvmelab.model.declarations import declare
from tests.checks.made import dataset, point
from tests.questions.asked import said

KERNEL, SPDK = ({"target": name, "initiator": name} for name in ("kernel", "spdk"))


def frame(*points, own=OF_PLANS):
    rows = dataset(*points).points
    return declare(rows, [each for name, each in own.items() if name in rows])


def test_each_setting_has_a_finding_with_both_stacks_and_the_largest_leads():
    plain = {"digest": "none", "auth": "none"}
    rows = frame(
        *(point(100_000, **stack | plain) for stack in (KERNEL, SPDK)),
        *(point(100_100, **stack | plain | {"auth": "dhchap"}) for stack in (KERNEL, SPDK)),
        point(80_000, **KERNEL | plain | {"digest": "both"}),
        point(50_000, **SPDK | plain | {"digest": "both"}),
    )
    digests, auth = said(rows)
    assert digests == (
        "For 4 KiB random reads (no authentication), with both digests in place of no digests, "
        "IOPS fall 20% with the kernel and 50% with SPDK at both ends."
    )
    assert re.search(
        r"no difference in IOPS was shown with the kernel or with SPDK at both ends: "
        r"0\.99\d* to 1\.01 times and 0\.99\d* to 1\.01 times\.$",
        auth,
    )


def test_a_column_of_the_users_own_is_no_feature():
    rows = frame(point(digest="md5"), point(50_000, digest="sha1"), own={})
    assert nvmelab.feature_costs(rows).empty and said(rows) == []


def faulted(pause_ms, stack, *, slowest_io_ms=None, io_errors=0, iops=900_000):
    results = {"pause_ms": pause_ms, "slowest_io_ms": slowest_io_ms or pause_ms}
    results |= {"io_errors": io_errors}
    results |= {f"{name}_interval": None for name in results}
    return point(iops, fault="link-down", paths=2, **stack | results)


def test_a_fault_leads_and_its_iops_are_no_peak():
    own = OF_PLANS | OF_FAULTS
    rows = frame(faulted(6200, KERNEL), faulted(40, SPDK), point(100_000, **SPDK), own=own)
    pause, peak, *_ = nvmelab.findings(rows)["sentence"]
    assert pause == (
        "When a link goes down, 4 KiB random reads (2 paths) pause for 6.2 s with the kernel and "
        "40 ms with SPDK at both ends; none fails."
    )
    assert "100k" in peak


def test_stuck_and_failed_ios_are_told_where_the_pause_hides_them():
    rows = frame(faulted(0, SPDK, slowest_io_ms=5000, io_errors=7), own=OF_PLANS | OF_FAULTS)
    assert said(rows)[0].endswith("under 10 ms, but one I/O takes 5 s; up to 7 I/Os fail.")


@pytest.mark.parametrize(
    ("stack", "layer"),
    [
        ("fio;libaio.so.1`io_submit;do_syscall_64_[k]", "system_call"),
        ("fio;do_syscall_64_[k];unheard_of_[k]", "unmapped"),
        ("fio;blk_mq_submit_bio_[k];_raw_spin_lock_[k]", "block"),
        ("kworker;nvmet_tcp`nvmet_tcp_io_work_[k];tcp_sendmsg_[k]", "network"),
        ("kworker;nvmet_tcp`nvmet_tcp_io_work_[k];__crc32c_le.cold_[k]", "copy"),
        ("reactor;nvmf_tgt`_fold_and_prefetch_128_B_loop", "copy"),
        ("reactor;nvmf_tgt`reactor_run", "polling"),
        ("swapper;do_idle_[k]", "idle"),
        ("swapper;do_idle_[k];asm_common_interrupt_[k];virtio_net`virtnet_poll_[k]", "nic_driver"),
        ("sshd;libc.so.6`write;tcp_sendmsg_[k]", "other_programs"),
    ],
)
def test_a_stack_is_in_the_layer_of_its_innermost_known_function(stack, layer):
    assert layer_of(stack) == layer


def test_layers_divide_the_busy_time_that_was_measured():
    data = dataset(point(100_000), cpu=[{"host": "t", "role": "target", "busy": 2.0}])
    place = {"point": data.points["point"][0], "host": "t", "role": "target"}
    samples = {"idle": 5000, "copy": 300, "network": 500, "unmapped": 200}
    data.profiles = pd.DataFrame([place | {"event": "cycles", "iops": 70_000}])
    data.call_stacks = pd.DataFrame(
        place | {"layer": name, "frames": f"fio;{name}", "samples": n}
        for name, n in samples.items()
    )
    (row,) = nvmelab.cpu_layers(data, data.points).itertuples()
    assert (row.cpu_us, row.copy_us, row.unmapped_pct) == pytest.approx((20, 6, 20))
    assert "unmapped-profile" in set(nvmelab.check(data)["check"])


@pytest.mark.parametrize(
    ("pause_ms", "shares", "tripped"),
    [
        (8900, "30 / 70", {"no-failover"}),
        (0, "0 / 100", {"fault-missed"}),
        (6000, "30 / 70", set()),
    ],
)
def test_a_fault_that_tested_no_failover_is_doubted(pause_ms, shares, tripped):
    runs = faulted(pause_ms, KERNEL | {"path_shares_pct": shares})
    data = dataset(runs, faults=[{"second": 0, "iops": 0, "outage_s": 9}])
    assert {"no-failover", "fault-missed"} & set(nvmelab.check(data)["check"]) == tripped


def test_a_pause_that_does_not_stand_out_is_only_a_bound():
    rows = frame(faulted(6200, KERNEL), faulted(40, SPDK), own=OF_PLANS | OF_FAULTS)
    (text,) = said(rows.assign(pause_before_ms=30))
    assert "pause for 6.2 s with the kernel and at most 40 ms with SPDK" in text


def test_a_features_finding_names_its_workload_where_there_are_several():
    rows = frame(
        point(digest="none", block_kib=64), point(50_000, digest="both", block_kib=64), point()
    )
    assert said(rows) == [
        "For 64 KiB random reads, with both digests in place of no digests, IOPS fall 50%."
    ]


@pytest.mark.parametrize(("other_experiment", "held"), [("drives", ""), ("sweep", " (1 device)")])
def test_one_device_goes_without_saying_unless_its_experiment_tried_more(other_experiment, held):
    rows = frame(
        point(digest="none", devices=1),
        point(50_000, digest="both", devices=1),
        point(digest="none", devices=4, experiment=other_experiment),
    )
    assert said(rows)[0].startswith(f"For 4 KiB random reads{held}, with both digests")
