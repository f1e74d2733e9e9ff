"""Guests that the runners reach as ordinary SSH hosts. A test must leave them as they were."""

import os

import pytest

from tests.runners.hosts import ADDRESSES, SERIALS, snapshot
from tests.vm.guests import booted, skip_reason


def pytest_runtest_setup(item):
    if item.get_closest_marker("spdk") and not os.environ.get("SPDK_DIR"):
        pytest.skip("SPDK_DIR is not set")
    if item.get_closest_marker("guests") and skip_reason():
        pytest.skip(skip_reason())


@pytest.fixture(scope="session")
def booted_guests(tmp_path_factory):
    spec = {
        "drive_mib": 16,
        "hosts": [
            {"name": "target", "drives": SERIALS},
            {"name": "one", "drives": []},
            {"name": "two", "drives": []},
        ],
        "links": [{"hosts": ["target", host], "addresses": pair} for host, pair in ADDRESSES],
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
