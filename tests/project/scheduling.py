"""A pytest plugin that orders the tests, and divides them among xdist's workers."""

import math
import os
import time

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Guests boot one set at a time, and a file's tests stay together to share their fixtures."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            by_file = f"{item.path.parent.name}.{item.path.stem}"
            group = "guests" if item.get_closest_marker("guests") else by_file
            item.add_marker(pytest.mark.xdist_group(group))
    # The guests take longest, so they start first.
    items.sort(key=lambda item: not _has(item, "guests"))


def pytest_runtest_setup(item):
    cutoff = float(os.environ.get("NVMELAB_TEST_CUTOFF") or math.inf)
    if _has(item, "lengthy") and time.time() > cutoff:
        pytest.skip(f"{item.name}: NVMELAB_TEST_CUTOFF has passed")


def _has(item, marker):
    return bool(item.get_closest_marker(marker))
