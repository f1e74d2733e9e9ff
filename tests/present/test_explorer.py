"""The explore notebook's widgets."""

import re
import shutil

import nvmelab as nl
from nvmelab.present import panel
from tests.project.checkout import ROOT


def test_choices_outlive_a_dataset_that_lacks_them():
    explorer = nl.Explorer("intel-23.01")
    explorer.result.value, explorer.factor.value = "busy_cores", "connections"
    explorer.dataset.value = "optane-2018"
    assert explorer.table.value.startswith("Busy cores is missing") and not explorer.code
    explorer.dataset.value = "intel-23.01"
    assert (explorer.result.value, explorer.factor.value) == ("busy_cores", "connections")


def test_the_printed_call_draws_what_is_on_screen():
    explorer = nl.Explorer("intel-23.01")
    explorer.result.value, explorer.factor.value = "lat_mean_us", "connections"
    explorer.view.index = 1
    *loading, call = explorer.code.splitlines()
    exec("\n".join(loading), space := {})
    drawn = panel.DRAWN[eval(call, space)]
    assert (drawn.x, drawn.y) == ("connections", "lat_mean_us")
    assert set(drawn.rows["label"]) == {"Table 26", "Table 27"}


def test_a_path_is_taken_from_the_folder_that_jupyterlab_shows(monkeypatch, tmp_path):
    (tmp_path / "notebooks").mkdir()
    shutil.copy(ROOT / "tests/formats/samples/fio-3.41-plus.json", tmp_path / "mine.json")
    monkeypatch.chdir(tmp_path / "notebooks")
    explorer = nl.Explorer("optane-2018")
    explorer.path.value = "mine.json"
    assert "mine.json'" in explorer.code
    explorer.path.value = "nowhere"
    assert "nowhere" in explorer.table.value and not explorer.code


def test_a_doubted_point_is_marked_in_the_figure_and_the_table_with_its_reason():
    explorer = nl.Explorer("intel-23.01", where="label == 'Table 24'")
    explorer.factor.value = "connections"
    (row,) = (row for row in explorer.table.value.split("<tr>") if row.startswith("<td>8"))
    assert "†" in row and "† 8 connections: " in explorer.table.value
    *loading, call = explorer.code.splitlines()
    exec("\n".join(loading), space := {})
    assert 8 in [text.xy[0] for text in eval(call, space).texts if text.get_text() == "†"]


def test_a_point_without_the_result_is_still_shown(tmp_path):
    (tmp_path / "mine.csv").write_text("drive,iops,p99_us\na,100,5\nb,200,\n")
    explorer = nl.Explorer(str(tmp_path / "mine.csv"))
    explorer.result.value = "p99_us"
    assert re.search(r">b</td><td>–<", explorer.table.value)
    assert "p99 (µs) is missing" in explorer.table.value
