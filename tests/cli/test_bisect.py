"""`nvmelab-bisect` under the real git, on a repository whose `fio` wraps the real one."""

import os
import shlex
import shutil
import subprocess

import pytest

import nvmelab
from tests.project.checkout import ROOT

SCRIPT = ROOT / "scripts/nvmelab-bisect"
BUILD = "rm -f fio && bash -n fio.sh && install fio.sh fio"
PLAN = (
    "quick",
    "--rig",
    "../rig.toml",
    "--set=queue_depth=4",
    "--set=runtime_s=1",
    "--set=ramp_s=0",
)
# Every build is held far below what any disk gives, so a busy machine changes little.
FAST, SLOW = "rate=200", "rate=40"
BROKEN = "if"
# Far faster and far slower than the old build, by turns.
ERRATIC = """rate=20
if [[ $* == *job.fio ]]; then rm "$0.turn" 2>/dev/null || { touch "$0.turn"; rate=600; }; fi"""


def wrapper(lines):
    real = shlex.quote(shutil.which("fio"))
    return f'#!/usr/bin/env bash\n{lines}\nexec {real} --rate_iops="$rate" "$@"\n'


class Repository:
    def __init__(self, folder):
        self.tree, self.old, self.results = (folder / name for name in ("my tree", "old", "out"))
        self.env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        self.env |= {"NVMELAB_STATE_DIR": str(folder / "state"), "GIT_CONFIG_GLOBAL": os.devnull}
        self.tree.mkdir()
        self.old.mkdir()
        (self.old / "fio").write_text(wrapper(FAST))
        (self.old / "fio").chmod(0o755)
        (folder / "rig.toml").write_text(
            f'builds_of = "fio"\n[builds]\nold = "{self.old}"\nnew = "{self.tree}"\n'
            '[target]\nname = "local"\n[scratch]\nsize_mib = 8\n'
        )
        self.git("init")
        self.git("config", "user.name", "Tester")
        self.git("config", "user.email", "tester@example.com")

    def call(self, *words):
        return subprocess.run(words, cwd=self.tree, env=self.env, capture_output=True, text=True)

    def git(self, *words):
        done = self.call("git", *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, lines):
        (self.tree / "fio.sh").write_text(wrapper(lines))
        self.git("add", "fio.sh")
        self.git("commit", "--allow-empty", "--message", "A change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def recipe(*options, plan=PLAN):
    usual = ("--build", BUILD, "--fail-over=30", "--metric", "iops", "--out", "../out")
    return (SCRIPT, *usual, *options, "--", *plan)


def test_git_bisect_finds_the_commit_that_slowed_the_load(repository):
    commits = [repository.commit(each) for each in (FAST, FAST, BROKEN, FAST, SLOW, SLOW)]
    repository.git("bisect", "start", commits[-1], commits[0])
    said = repository.git("bisect", "run", *recipe("--rounds", "2"))
    assert f"{commits[4]} is the first" in said
    log = repository.git("bisect", "log")
    assert f"bisect skip {commits[2]}" in log and f"bisect good {commits[3]}" in log
    assert repository.git("status", "--short") == "?? fio"

    (folder,) = repository.results.glob(f"{commits[4][:7]}*")
    inventory = nvmelab.load(folder).inventory
    assert {"fio old", "fio new"} <= set(inventory.loc[inventory["kind"] == "tool", "name"])


def test_a_commit_that_stays_in_doubt_gets_four_times_the_rounds_and_is_skipped(repository):
    repository.commit(ERRATIC)
    done = repository.call(*recipe("--rounds", "2"))
    assert done.returncode == 125 and "8 rounds did not decide" in done.stderr, done.stderr
    (folder,) = repository.results.iterdir()
    rows = nvmelab.compare(folder, factor=("build", "old", "new"), metrics="iops")
    assert len(list(folder.iterdir())) == 3
    assert rows[["n_base", "n_new", "paired_rounds"]].to_numpy().tolist() == [[8, 8, 8]]


def test_a_rig_that_fails_ends_the_bisect_and_marks_nothing(repository):
    commits = [repository.commit(FAST) for _ in range(3)]
    repository.git("bisect", "start", commits[-1], commits[0])
    before = repository.git("bisect", "log")
    (repository.old / "fio").unlink()
    done = repository.call("git", "bisect", "run", *recipe())
    assert done.returncode and f"{repository.old}/fio is missing" in done.stderr
    assert repository.git("bisect", "log") == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (recipe("--out", "results"), "outside the work tree"),
        (recipe("--out", "../rig.toml/results"), "Stopped without a verdict"),
        (recipe("--fail-over", "5%"), "takes a number"),
        (recipe("--rounds", "1"), "takes 2 or more"),
        (recipe("--rig", "local"), "go after --"),
        (recipe("--build", "no-such-command"), "status 127"),
        (recipe(plan=()), "a plan after --"),
        (recipe(plan=["no-such-plan"]), "could not be measured"),
        (recipe(plan=[*PLAN, "--dry-run"]), "could not be compared"),
        ((SCRIPT, "--out"), "--out needs a value"),
    ],
)
def test_a_bad_call_gives_no_verdict(repository, call, message):
    repository.commit(FAST)
    done = repository.call(*call)
    assert done.returncode == 128 and message in done.stderr, done.stderr
