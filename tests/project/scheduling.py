"""A pytest plugin that orders the tests, and divides them among xdist's workers."""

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
    items.sort(key=lambda item: not item.get_closest_marker("guests"))
