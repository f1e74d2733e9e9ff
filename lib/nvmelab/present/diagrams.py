"""Block diagrams of a rig and of a target's layout. Coordinates are inches."""

from collections import Counter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from nvmelab.analysis.setup import Node, Topology
from nvmelab.present import lettering, style, theme

_PALE, _BLUE, _GREEN, _AMBER = "#f4f7fa", "#dcebf7", "#dcf2e9", "#fdf0d0"
_MAX_DRAWN = 4
_WIDTH = theme.WIDTH_IN - 0.2  # So that a unit is no less than an inch, within the margins.
_HOST_IN, _LINKS_IN, _PAD_IN = 2.0, 1.7, 0.08
_ROLES = {"target": "Target", "initiator": "Initiator", "both": "Load and drives"}


def topology(rig: Topology) -> Figure:
    """Initiators on the left, and a line for each link to the target."""
    holder = next((host for host in rig.hosts if host.role != "initiator"), None)
    initiators = [host for host in rig.hosts if host is not holder]
    pitch = max((_row_height(host) for host in initiators), default=0)
    height = max(_host_height(holder) + 2 * _PAD_IN if holder else 0, pitch * len(initiators))
    figure, ax = _canvas(height)
    start = (_WIDTH - _LINKS_IN) / 2
    end = start + _LINKS_IN if initiators else (_WIDTH - _HOST_IN) / 2
    if holder:
        _host(ax, holder, end, _PAD_IN, height - 2 * _PAD_IN)
    pitch = height / max(1, len(initiators))
    for row, host in enumerate(initiators):
        middle = height - (row + 0.5) * pitch
        _host(ax, host, start - _HOST_IN, middle - pitch / 2 + _PAD_IN, pitch - 2 * _PAD_IN)
        for link in range(min(len(host.links_gbps), _MAX_DRAWN)):
            ax.plot([start, end], [middle - 0.07 * link] * 2, color=style.SPDK, linewidth=1.6)
        text = _links_text(host)
        _text(ax, _WIDTH / 2, middle + 0.04 + lettering.height_in(text) / 2, text)
    return figure


def layout(processes: int, subsystems: int, devices: int) -> Figure:
    """Which process and subsystem holds each namespace, and the device under it."""
    numbers: list[int | None] = list(range(1, devices + 1))
    if devices > _MAX_DRAWN:
        numbers = [1, 2, None, devices]
    figure, ax = _canvas(2.2)
    pitch = 1.44
    start = (_WIDTH - pitch * len(numbers)) / 2

    def layer(name: str, count: int, inset: float, bottom: float, top: float, fill: str) -> None:
        whole = count == 1
        for column, number in enumerate([1] if whole else numbers):
            x = start + pitch * column + inset
            width = pitch * (len(numbers) if whole else 1) - 2 * inset
            if number is not None:
                _box(ax, x, bottom, width, top - bottom, fill)
            label = "…" if number is None else name if whole else f"{name} {number}"
            _text(ax, x + width / 2, top - 0.17, label)

    layer("Target process", processes, 0.03, 0.65, 2.15, _PALE)
    layer("Subsystem", subsystems, 0.09, 0.77, 1.78, _BLUE)
    layer("Namespace", devices, 0.15, 0.95, 1.3, _GREEN)
    layer("Device", devices, 0.15, 0.05, 0.4, _AMBER)
    for column, number in enumerate(numbers):
        if number is not None:
            ax.plot([start + pitch * (column + 0.5)] * 2, [0.4, 0.95], color=style.MUTED, lw=1.2)
    return figure


def _canvas(height_in: float) -> tuple[Figure, Axes]:
    figure, (ax,) = style.new_figure(height_in=height_in + 0.1)
    ax.set(xlim=(0, _WIDTH), ylim=(0, height_in))
    ax.set_axis_off()
    return figure, ax


def _host(ax: Axes, host: Node, x: float, y: float, height: float) -> None:
    _box(ax, x, y, _HOST_IN, height, _PALE)
    centre, top = x + _HOST_IN / 2, y + (height + _host_height(host)) / 2 - _PAD_IN
    title, name, holds = _host_texts(host)
    for text, weight in ((title, "bold"), (name, "normal")):
        if text:
            _text(ax, centre, top - lettering.height_in(text) / 2, text, weight)
            top -= lettering.height_in(text) + _PAD_IN
    if holds:
        tall = lettering.height_in(holds) + 2 * _PAD_IN
        _box(ax, x + _PAD_IN, top - tall, _HOST_IN - 2 * _PAD_IN, tall, _AMBER)
        _text(ax, centre, top - tall / 2, holds)


def _host_texts(host: Node) -> tuple[str, str, str]:
    """Its title, its name unless that is the title, and what it holds."""
    role, room_in = _ROLES[host.role], _HOST_IN - 3 * _PAD_IN
    holds = lettering.wrap(host.holds or "", room_in)
    if host.name.lower().startswith(role.lower()):
        return lettering.wrap(host.name, room_in, bold=True), "", holds
    return role, lettering.wrap(host.name, room_in), holds


def _host_height(host: Node) -> float:
    texts_in = sum(lettering.height_in(text) + _PAD_IN for text in _host_texts(host) if text)
    return texts_in + (3 * _PAD_IN if host.holds else _PAD_IN)


def _row_height(host: Node) -> float:
    """Enough for an initiator's box, and for the words above its links."""
    return max(_host_height(host), 2 * lettering.height_in(_links_text(host)), 0.6) + 2 * _PAD_IN


def _links_text(host: Node) -> str:
    if not all(host.links_gbps):
        return "1 link" if len(host.links_gbps) == 1 else f"{len(host.links_gbps)} links"
    speeds = (f"{count} × {gbps:g} Gb/s" for gbps, count in Counter(host.links_gbps).items())
    return ",\n".join(speeds)


def _box(ax: Axes, x: float, y: float, width: float, height: float, fill: str) -> None:
    shape = "round,pad=0,rounding_size=0.06"
    ax.add_patch(
        FancyBboxPatch((x, y), width, height, shape, facecolor=fill, edgecolor=style.MUTED)
    )


def _text(ax: Axes, x: float, y: float, text: str, weight: str = "normal") -> None:
    ax.text(x, y, text, ha="center", va="center", weight=weight)
