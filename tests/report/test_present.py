"""Tables, the theme, the page, set-up tables and the explorer."""

import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import nvmelab
from nvmelab.analysis import setup
from nvmelab.analysis.setup_hosts import host_facts
from nvmelab.model.campaign import Campaign
from nvmelab.model.rig import Drive, Host, Link, Rig
from nvmelab.model.words import heading
from nvmelab.present import charts, diagrams, page, printing, setup_tables, style, tables
from nvmelab.present.items import Grid, Mark
from nvmelab.report import prose
from tests.report.support import read_rows


def cells(**columns):
    return [row[0] for row in tables.to_grid(pd.DataFrame(columns)).rows]


@pytest.mark.parametrize(
    ("columns", "shown"),
    [
        ({"iops": [1234567.4, 980.6, np.nan]}, ["1,234,567", "981", "–"]),
        ({"lat_mean_us": [6.354, 120.0]}, ["6.35", "120.00"]),
        ({"ratio": [0.00123, -0.0]}, ["0.00123", "0.00000"]),
        ({"block_kib": [0.5, 1024.0]}, ["0.5", "1024"]),
        ({"ratio": [1.0], "ratio_low": [0.66], "ratio_high": [np.inf]}, ["1.00 [0.66, ∞]"]),
        ({"ratio": [np.inf]}, ["∞"]),
        ({"initiator": ["spdk", None]}, ["SPDK", "–"]),
        ({"ratio": [6.374], "ratio_low": [6.331], "ratio_high": [6.418]}, ["6.37 [6.33, 6.42]"]),
        (
            {"p99_us": [np.nan], "p99_us_low": [10.5], "p99_us_high": [20.0]},
            ["– [10.5, 20.0]"],
        ),
        (
            {
                "lat_mean_us": [1681.0, 9.50],
                "lat_mean_us_low": [1680.95, 9.495],
                "lat_mean_us_high": [1681.05, 9.505],
                "lat_mean_us_interval": "rounding",
            },
            ["1,681.0", "9.50"],
        ),
    ],
)
def test_cells_are_rounded_with_their_intervals(columns, shown):
    assert cells(**columns) == shown


def test_the_last_bit_of_a_tie_changes_no_cell():
    assert len({tables.number_text(np.nextafter(1.125, side)) for side in (0, 2)}) == 1


def test_a_long_wide_table_is_shown_whole():
    frame = pd.DataFrame(np.arange(9000).reshape(300, 30), columns=[f"c{n}" for n in range(30)])
    words = printing.as_text(tables.to_grid(frame)).split()
    assert words[30:] == [f"{number:,}" for number in range(9000)]


def test_csv_guards_text_and_leaves_negative_numbers():
    frame = pd.DataFrame({"=name": ["=1+1", "plain"], "change": [-1.5, np.nan]})
    assert tables.as_csv(frame) == b"'=name,change\n'=1+1,-1.5\nplain,\n"


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("p99_9_us", "p99.9 (µs)"),
        ("lat_delta_us", "Latency delta (µs)"),
        ("spdk_us", "SPDK (µs)"),
        ("Their Own", "Their Own"),
        ("_", "_"),
    ],
)
def test_headings_carry_units(column, words):
    assert heading(column) == words


def test_stacks_keep_their_colours_which_differ_in_grey():
    targets = ["kernel", "other", "spdk", "spdk", "another"]
    looks = style.looks([pd.DataFrame({"target": [target]}) for target in targets])
    assert [look.color for look in looks[:3]] == [style.KERNEL, style.OTHERS[0], style.SPDK]
    assert len({look.color for look in looks}) == len(looks)
    grey = [np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) for colour in (style.SPDK, style.KERNEL)]
    assert grey[1] - grey[0] > 0.3


def drawn(label):
    figure, (ax,) = style.new_figure()
    ax.plot([1, 2], [10, 2e6], label=label)
    ax.set(yscale="log", xlabel="x")
    figure.legend(loc="outside lower center")
    return figure, style.render(figure, label * 20, "footer " * 40)


def test_a_figure_has_the_same_bytes_and_prints_text_as_it_is():
    label = "$\\bad{$ <&\x07"
    svg = drawn(label)[1].svg
    assert drawn(label)[1].svg == svg
    texts = [text.strip() for text in ElementTree.parse(io.BytesIO(svg)).getroot().itertext()]
    assert "$\\bad{$ <&" in texts and "1M" in texts


def test_title_panel_legend_and_footer_stay_apart_and_inside():
    figure, _ = drawn("a long title ")
    title, footer = (text.get_window_extent() for text in figure.texts)
    boxes = [footer, figure.legends[0].get_window_extent(), figure.axes[0].get_tightbbox(), title]
    edges = [0, *(edge for box in boxes for edge in (box.y0, box.y1)), figure.bbox.y1]
    assert edges == sorted(edges)
    assert max(box.x1 for box in boxes) < figure.bbox.x1


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "display", lambda data, raw, metadata: outputs.append(metadata))
    return outputs


def test_a_page_saves_each_table_apart_with_its_source(tmp_path, shown):
    sheet = page.Page("mine", "optane-2018", out=tmp_path)
    for value in (1, 2):
        sheet.table("../Same title", pd.DataFrame({"iops": [value], "watts": [None]}))
    sheet.table("Nothing", pd.DataFrame())
    sheet.table("Claims", pd.DataFrame({"id": ["a"], "low": [None]}), file="claims.csv")
    assert {path.name: read_rows(path) for path in tmp_path.iterdir()} == {
        "mine-same-title.csv": [{"iops": "1", "dataset": "optane-2018", "origin": "published"}],
        "mine-same-title-2.csv": [{"iops": "2", "dataset": "optane-2018", "origin": "published"}],
        "claims.csv": [{"id": "a", "low": ""}],
    }


def test_a_table_takes_each_printed_label_once(shown):
    labels = pd.Series(["Table 17; Table 20", None, "Table 17"])
    page.Page("mine", "optane-2018").table("Long", pd.DataFrame({"a": range(9)}), label=labels)
    assert json.loads(shown[-1]["nvmelab"])["labels"] == ["Table 17", "Table 20"]


def items(shown):
    return [json.loads(output["nvmelab"]) for output in shown if output]


def test_a_ready_made_grid_is_shown_and_its_frame_is_saved(tmp_path, shown):
    sheet = page.Page("mine", "optane-2018", out=tmp_path)
    grid = Grid(["", "TCP"], [False, True], [["reads", "330k  0.83 †"]], marks=[Mark(0, 1, ["a"])])
    frame = pd.DataFrame({"ratio": [0.83]})
    assert sheet.grid("Peaks", grid, frame) == "mine-peaks"
    assert sheet.grid("Peaks", grid, frame, file="scores.csv") == "scores"
    assert read_rows(tmp_path / "scores.csv") == [{"ratio": "0.83"}]
    assert items(shown)[0]["grid"]["marks"] == [{"row": 0, "column": 1, "points": ["a"]}]


def test_a_headline_on_a_doubted_point_is_marked_once(shown):
    sheet = page.Page("mine", "intel-23.01")
    sheet.headline("Plain.", "Has † already.", points=["table-6-row-1", "table-24-row-3"])
    sheet.headline("Sound.", points=["table-6-row-1"])
    assert [item["text"] for item in items(shown)] == ["Plain. †", "Has † already.", "Sound."]


def test_groups_after_the_first_are_folded_up_to_a_limit(tmp_path, shown, monkeypatch):
    monkeypatch.setitem(page._MOST_EXTRA, "table", 2)
    results = "".join(f"randread,{size},{size}\n" for size in (1, 2, 4, 8, 16, 32))
    (tmp_path / "lab.csv").write_text(f"pattern,block_kib,iops\n{results}")
    sheet = page.Page("mine", tmp_path / "lab.csv")
    for size, rows in sheet.first(sheet.points.groupby("block_kib"), 1):
        sheet.table(f"{size:g}", rows)
    sheet.table("After", sheet.points)
    made = [(item["text"], item.get("is_extra"), item.get("left_out")) for item in items(shown)]
    assert made[:3] == [("4", None, None), ("32", True, None), ("16", True, None)]
    assert made[3:] == [("Points not drawn", None, 3), ("After", None, None)]


def test_prose_keeps_words_and_drops_links_and_code():
    blocks = prose.parse("# T\n\nSee [**this**](https://example.org)\n\n    code\n\n- `a`")
    assert [
        (block.form, [(s.text, s.style) for s in block.spans if s.text]) for block in blocks
    ] == [
        ("heading", [("T", "")]),
        ("paragraph", [("See ", ""), ("this", "strong")]),
        ("bullet", [("a", "code")]),
    ]


def test_a_host_table_counts_like_devices_shows_changes_and_names_no_address():
    facts = [
        *((n, "drive", serial, "model", "D") for serial in "ab" for n in (1, 2)),
        (1, "nic", "192.0.2.1", "speed_mbps", "100000"),
        (1, "nic", "192.0.2.1", "numa", "-1"),
        (1, "system", "", "memory_kib", str(64 << 20)),
        (1, "system", "", "kernel", "6.1"),
        (2, "system", "", "kernel", "6.6"),
    ]
    inventory = pd.DataFrame(facts, columns=["invocation", "kind", "name", "key", "value"])
    assert host_facts(inventory) == {
        "Memory": "64 GiB",
        "Kernel": "6.1 | 6.6",
        "Drives": "2 × D",
        "Network": "1 × port, 100 Gb/s",
    }


def test_a_campaigns_topology_has_the_hosts_it_used_and_the_speeds_it_found():
    links = [
        Link(initiator="a", target_address="192.0.2.1", initiator_address="192.0.2.2", gbps=100),
        Link(initiator="a", target_address="192.0.2.3", initiator_address="192.0.2.4"),
    ]
    target = Host(name="t", drives=(Drive(serial="1"), Drive(serial="2"), Drive(serial="3")))
    rig = Rig(target=target, initiators=(Host(name="a"), Host(name="idle")), links=tuple(links))
    data = nvmelab.load("optane-2018")
    data.origin, data.setup = "measured", {}
    data.points = data.points.assign(transport="tcp", devices=[1, 2], initiators=1)
    data.campaigns = (Campaign(nvmelab="", origin="measured", plan="p", rig=rig, points=()),)
    facts = [(1, "a", "nic", "192.0.2.4", "speed_mbps", "25000"), (1, "t", "cpu", "", "cores", "2")]
    data.inventory = pd.DataFrame(facts, columns=data.inventory.columns)
    (topology,) = setup.describe(data).topologies
    assert [text.get_text() for text in diagrams.topology(topology).axes[0].texts] == [
        *("Target", "t", "2 × NVMe drive", "Initiator", "a", "1 × 100 Gb/s,\n1 × 25 Gb/s")
    ]


def test_a_study_takes_its_factors_from_the_points():
    intel = nvmelab.load("intel-23.01")
    study = next(each for each in setup.describe(intel).studies if each.label == "Table 23")
    facts = dict(setup_tables.study_table(study, intel.points).to_numpy())
    assert facts["Varied: Connections per subsystem"] == "1, 4, 8, 12, 16"
    assert "Devices: 14" in facts["Fixed"]


def test_layout_diagrams_have_a_box_for_each_part():
    counts = setup.layouts(nvmelab.load("hitachi-2018").points).iloc[:, 1:].to_numpy().tolist()
    assert counts == [[1, 1, 4], [1, 4, 4], [4, 4, 4]]
    assert [len(diagrams.layout(*each).axes[0].patches) for each in counts] == [10, 13, 16]
    assert "Device 14" in [text.get_text() for text in diagrams.layout(1, 14, 14).axes[0].texts]


@pytest.mark.parametrize("dataset", ["optane-2018", "hitachi-2018"])
def test_exploring_by_any_factor_shows_each_point_that_has_it_once(dataset, monkeypatch):
    shown = []
    monkeypatch.setattr(charts, "plot", lambda rows, **_: shown.append(list(rows["point"])))
    monkeypatch.setattr(style, "render", lambda *_: style.Rendered(b"", b"", 0))
    points, explorer = nvmelab.load(dataset).points, nvmelab.Explorer(dataset)
    explorer.result.value = "iops"
    for _, factor in explorer.factor.options:
        explorer.factor.value = factor
        seen = []
        for view in range(len(explorer.view.options)):
            explorer.view.index = view
            seen += shown[-1]
        assert sorted(seen) == sorted(points.dropna(subset=factor)["point"]), factor


def test_the_explorer_follows_its_widgets_and_survives_a_bad_path():
    explorer = nvmelab.Explorer("intel-23.01")
    explorer.factor.value = "target_cores"
    assert "1,599,000" in explorer.table.value
    explorer.path.value = "no/<such>"
    assert "no/&lt;such&gt;: no such file" in explorer.table.value
    explorer.dataset.value = "optane-2018"
    explorer.result.value, explorer.factor.value = "lat_mean_us", "initiator"
    assert "6.35" in explorer.table.value and bytes(explorer.picture.value).startswith(b"\x89PNG")
