"""Points that are made during a run, and extra runs, with real fio."""

import pytest

import nvmelab
from nvmelab.execution.run.folder import read_log
from nvmelab.model.campaign_reading import read_campaign
from tests.execution.running import digests, runs_of, start, write_plan, write_toml

# A key whose one point has a depth that follows from the base's results, and a monitor that wants
# an extra run of that point.
PARTS = """
from msgspec.structs import replace
from nvmelab.planning.follow_ups import Maker
from nvmelab.planning.parts import Monitor, parts

class Deeper(Maker):
    sets = ("queue_depth",)
    def next_points(self, asked, base, made):
        return [replace(base.settings, queue_depth=2 + int(base.runs[0].get("p99_us", 0) > 0))]

class Intruder(Monitor):
    own_run = True
    def applies(self, point):
        return point.queue_depth > 1
    def start(self, host, planned, lab):
        yield "write_file", "intruder.txt", "here"

parts("makers")["labels"] = Deeper()
parts("monitors")["intruder"] = Intruder()
import sys; sys.stdout = sys.stderr
"""


def test_made_points_and_extra_runs_are_forecast_run_stored_and_resumed(tmp_path):
    def nvmelab_says(*arguments):
        assert start(tmp_path, *arguments, before=PARTS).wait() == 0, log.read_text()
        return log.read_text()

    log, out = tmp_path / "stderr", tmp_path / "out"
    write_plan(tmp_path, {}, labels={"then": "deeper"})
    write_toml(tmp_path / "rig.toml", target={"name": "here"}, scratch={"size_mib": 4})
    run = ("run", "plan.toml", "--rig", "rig.toml", "--out", "out")
    page = nvmelab_says("plan", *run[1:4])
    assert "e: 2 points, 3 runs" in page and "labels.then deeper" in page

    assert "] queue_depth=3, extra run: " in nvmelab_says(*run)
    base, made = read_campaign(out).points
    assert (made.made_from, made.factors["queue_depth"]) == (base.id, 3)
    assert [path.parent.parent.name for path in out.rglob("intruder.txt")] == ["0-1"]
    points = nvmelab.load(out).points
    assert list(points["repeats"]) == [1, 1]
    logged = [o.results for s, o in read_log(out) if s.kind == "measure" and s.run.repeat]
    assert [each["p99_us"] for each in logged] == pytest.approx(list(points["p99_us"]))

    (out / "runs" / made.id / "0-1" / "here" / "fio.json").write_text("{")
    before = digests(out)
    assert "stopped, 2 of 3 runs" in nvmelab_says("status", "out")
    assert "measure queue_depth=3: an extra run" in nvmelab_says(*run, "--dry-run")
    nvmelab_says(*run)
    assert before.items() <= digests(out).items() and len(runs_of(out)) == 4
    assert "complete, 3 of 3 runs" in nvmelab_says("status", "out")
