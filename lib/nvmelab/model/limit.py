"""A limit on latency, as a plan gives it and as the table words it."""

from collections.abc import Mapping

from nvmelab.model.columns import RESULTS, STANDARD

LATENCIES = tuple(name for name in RESULTS if STANDARD[name].unit == "µs")


def limit_in_words(limit: Mapping[str, float]) -> str:
    """As in "p99 ≤ 500 µs". Every part must hold."""
    labels = {name: STANDARD[name].label for name in LATENCIES if name in limit}
    return " and ".join(
        f"{label[0].lower()}{label[1:]} ≤ {limit[name]:.10g} µs" for name, label in labels.items()
    )
