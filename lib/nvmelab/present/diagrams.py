"""Block diagrams of a rig and of a target's layout. Coordinates are inches."""

import textwrap
from collections import Counter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from nvmelab.analysis.setup import Node, Topology
from nvmelab.present import style

_PALE, _BLUE, _GREEN, _AMBER = "#f4f7fa", "#dcebf7", "#dcf2e9", "#fdf0d0"
_MAX_DRAWN = 4
_ROW_IN = 1.05
_ROLES = {"target": "Target", "initiator": "Initiator", "both": "Load and drives"}


def topology(rig: Topology) -> Figure:
    """Initiators on the left, and a line for each link to the target."""
    holder = next((host for host in rig.hosts if host.role != "initiator"), None)
    initiators = [host for host in rig.hosts if host is not holder]
    height = max(1.5, _ROW_IN * len(initiators))
    figure, ax = _canvas(height)
    left = 5.0 if initiators else 2.6
    if holder:
        _host(ax, holder, left, 0.08, 2.8, height - 0.16)
    pitch = height / max(1, len(initiators))
    for row, host in enumerate(initiators):
        middle = height - (row + 0.5) * pitch
        _host(ax, host, 0.2, middle - pitch / 2 + 0.08, 2.2, pitch - 0.16)
        drawn = min(len(host.links_gbps), _MAX_DRAWN)
        for link in range(drawn):
            ax.plot([2.4, left], [middle - 0.08 * link] * 2, color=style.SPDK, linewidth=1.6)
        _text(ax, (2.4 + left) / 2, middle + 0.15, _links_text(host), 2.5)
    return figure


def layout(processes: int, subsystems: int, devices: int) -> Figure:
    """Which process and subsystem holds each namespace, and the device under it."""
    numbers: list[int | None] = list(range(1, devices + 1))
    if devices > _MAX_DRAWN:
        numbers = [1, 2, None, devices]
    figure, ax = _canvas(2.2)
    pitch = 1.9
    start = (style.WIDTH_IN - pitch * len(numbers)) / 2

    def layer(name: str, count: int, inset: float, bottom: float, top: float, fill: str) -> None:
        whole = count == 1
        for column, number in enumerate([1] if whole else numbers):
            x = start + pitch * column + inset
            width = pitch * (len(numbers) if whole else 1) - 2 * inset
            if number is not None:
                _box(ax, x, bottom, width, top - bottom, fill)
            label = "…" if number is None else name if whole else f"{name} {number}"
            _text(ax, x + width / 2, top - 0.17, label, width)

    layer("Target process", processes, 0.05, 0.65, 2.15, _PALE)
    layer("Subsystem", subsystems, 0.15, 0.77, 1.78, _BLUE)
    layer("Namespace", devices, 0.28, 0.95, 1.3, _GREEN)
    layer("Device", devices, 0.28, 0.05, 0.4, _AMBER)
    for column, number in enumerate(numbers):
        if number is not None:
            ax.plot([start + pitch * (column + 0.5)] * 2, [0.4, 0.95], color=style.MUTED, lw=1.2)
    return figure


def _canvas(height_in: float) -> tuple[Figure, Axes]:
    figure, (ax,) = style.new_figure(height_in=height_in + 0.1)
    ax.set(xlim=(0, style.WIDTH_IN), ylim=(0, height_in))
    ax.set_axis_off()
    return figure, ax


def _host(ax: Axes, host: Node, x: float, y: float, width: float, height: float) -> None:
    _box(ax, x, y, width, height, _PALE)
    centre, middle = x + width / 2, y + height / 2 + (0.34 if host.holds else 0)
    role = _ROLES[host.role]
    if host.name.lower().startswith(role.lower()):
        _text(ax, centre, middle, host.name, width, weight="bold")
    else:
        _text(ax, centre, middle + 0.16, role, width, weight="bold")
        _text(ax, centre, middle - 0.1, host.name, width)
    if host.holds:
        _box(ax, x + 0.15, middle - 0.87, width - 0.3, 0.55, _AMBER)
        _text(ax, centre, middle - 0.595, host.holds, width - 0.3)


def _links_text(host: Node) -> str:
    if not all(host.links_gbps):
        return "1 link" if len(host.links_gbps) == 1 else f"{len(host.links_gbps)} links"
    return ", ".join(f"{count} × {gbps:g} Gb/s" for gbps, count in Counter(host.links_gbps).items())


def _box(ax: Axes, x: float, y: float, width: float, height: float, fill: str) -> None:
    shape = "round,pad=0,rounding_size=0.06"
    ax.add_patch(
        FancyBboxPatch((x, y), width, height, shape, facecolor=fill, edgecolor=style.MUTED)
    )


def _text(ax: Axes, x: float, y: float, text: str, width_in: float, weight: str = "normal") -> None:
    lines = textwrap.fill(text, int(width_in * 12), max_lines=2, placeholder="…")
    ax.text(x, y, lines, ha="center", va="center", weight=weight)
