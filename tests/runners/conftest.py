"""Guests that the runners reach as ordinary SSH hosts. A test must leave them as they were."""

import os

import pytest

from tests.runners.hosts import ADDRESSES, SERIALS, SERVER, SERVER_DRIVES, snapshot
from tests.vm.guests import booted, skip_reason

OLD_LINUX, NEW_LINUX = "6.1", "6.12"


def pytest_runtest_setup(item):
    if item.get_closest_marker("spdk") and not os.environ.get("SPDK_DIR"):
        pytest.skip("SPDK_DIR is not set")
    names_kernels = {"booted_guests", "machines"} & set(item.fixturenames)
    kernels = (OLD_LINUX, NEW_LINUX) if names_kernels else ()
    if item.get_closest_marker("guests") and (reason := skip_reason(*kernels)):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def booted_guests(tmp_path_factory):
    spec = {
        "drive_mib": 16,
        "hosts": [
            {"name": "target", "kernel": OLD_LINUX, "drives": SERIALS},
            {"name": "one", "kernel": OLD_LINUX},
            {"name": SERVER, "kernel": NEW_LINUX, "server": True, "drives": SERVER_DRIVES},
        ],
        "links": [
            {"hosts": ["target", host], "addresses": pair, "vlan": 100 if host == SERVER else 0}
            for host, pair in ADDRESSES
        ],
    }
    with booted(spec, tmp_path_factory.mktemp("guests")) as guests:
        yield guests


@pytest.fixture(scope="session")
def snapshots(booted_guests):
    return [snapshot(booted_guests)]


@pytest.fixture
def guests(booted_guests, snapshots):
    yield booted_guests
    snapshots.append(snapshot(booted_guests))
    assert snapshots[-1] == snapshots[-2]
