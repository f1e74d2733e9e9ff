"""A pytest plugin that divides the tests among xdist's workers."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Guests boot one set at a time, and a file's tests stay together to share their fixtures."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            by_file = f"{item.path.parent.name}.{item.path.stem}"
            group = "guests" if item.get_closest_marker("guests") else by_file
            item.add_marker(pytest.mark.xdist_group(group))
