"""Tells SPDK its CPUs. It calls its threads lcores, and a default build has only 128 of them."""

from collections.abc import Sequence

MAX_LCORES = 128


def lcores_option(cpus: Sequence[int], among: Sequence[int]) -> str:
    """`--lcores` for one process, or nothing where each CPU can be the lcore of its own number.

    `among` holds the CPUs of all our processes on the host. A target locks its lcores by number,
    so no two share one, and they take the highest, which other programs are least likely to hold.
    They keep the order of the CPUs, in which perf deals out its devices.
    """
    # More CPUs than that need a build with more lcores, which takes their numbers as they are.
    if max(among) < MAX_LCORES or len(among) > MAX_LCORES:
        return ""
    lcores = {cpu: lcore for lcore, cpu in enumerate(sorted(among), MAX_LCORES - len(among))}
    return "--lcores=" + ",".join(f"{lcores[cpu]}@{cpu}" for cpu in sorted(cpus))
