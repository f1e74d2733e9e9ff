"""The explore notebook's widgets."""

import shutil

import nvmelab as nl
from nvmelab.present import charts
from tests.project.checkout import ROOT


def test_choices_outlive_a_dataset_that_lacks_them():
    explorer = nl.Explorer("intel-23.01")
    explorer.result.value, explorer.factor.value = "busy_cores", "connections"
    explorer.dataset.value = "optane-2018"
    assert explorer.result.value == "iops"
    explorer.dataset.value = "intel-23.01"
    assert (explorer.result.value, explorer.factor.value) == ("busy_cores", "connections")


def test_the_printed_call_draws_what_is_on_screen():
    explorer = nl.Explorer("intel-23.01")
    explorer.result.value, explorer.factor.value = "lat_mean_us", "connections"
    explorer.view.index = 1
    *loading, call = explorer.code.splitlines()
    exec("\n".join(loading), space := {})
    drawn = charts.DRAWN[eval(call, space)]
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
