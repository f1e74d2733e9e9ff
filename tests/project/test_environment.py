"""The environment's files, and its installer against a conda that only keeps notes."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

import nvmelab
from tests.project.checkout import ROOT

WANTED = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
LOCKED = re.findall(r"(?m)^[^#].*", (ROOT / "environment.lock").read_text())
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"]
CONDA_NAMES = {
    "jupyter-client": "jupyter_client",
    "jupyter-core": "jupyter_core",
    "matplotlib": "matplotlib-base",
    "seaborn": "seaborn-base",
    "typst": "typst-py",
}
NOTING_CONDA = """#!/bin/sh
echo "$*" >>calls
mkdir -p .venv/bin .venv/conda-meta
case "$*" in *"${REFUSE:-nothing at all}"*) touch .venv/half; exit 1 ;; esac
ln -sf /bin/true .venv/bin/python
"""


def test_the_lock_has_every_wanted_package_and_no_address():
    assert [line for line in LOCKED if not re.fullmatch(r"[\w.-]+=[\w.!+]+=[\w.]+", line)] == []
    for wanted in WANTED:
        name = wanted.partition(">=")[0]
        assert any(re.match(rf"{re.escape(name)}[=.]", line) for line in LOCKED), wanted


def test_each_dependency_has_a_lower_bound_that_conda_shares_and_the_lock_meets():
    assert [each for each in REQUIREMENTS if not re.fullmatch(r"[\w-]+>=[\d.]+", each)] == []
    locked = dict(line.split("=")[:2] for line in LOCKED)
    for requirement in map(Requirement, REQUIREMENTS):
        name = CONDA_NAMES.get(requirement.name, requirement.name)
        assert f"{name}{requirement.specifier}" in WANTED
        assert locked[name] in requirement.specifier, requirement


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == nvmelab.__version__


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "a clone"
    shutil.copytree(ROOT / "scripts", clone / "scripts")
    for name in ("environment.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    here = os.uname()
    (clone / "environment.lock").write_text(f"# platform: {here.sysname} {here.machine}\nfio=3=b\n")
    (tmp_path / "micromamba").write_text(NOTING_CONDA)
    (tmp_path / "micromamba").chmod(0o755)
    return clone


def environment(clone, *arguments, **env):
    path = f"{clone.parent}:{os.defpath}"
    call = [clone / "scripts/environment", *arguments]
    return subprocess.run(call, env={"PATH": path, **env}, capture_output=True, text=True)


def calls(clone):
    """The action and the last package of each call of conda."""
    lines = (clone / "calls").read_text().splitlines()
    return [(line.split()[0], line.split()[-1]) for line in lines]


def test_set_up_runs_once_and_updates_in_place(clone):
    assert environment(clone, "install").returncode == 0
    assert environment(clone, "install").stderr == ""
    (clone / ".venv/own").touch()
    with (clone / "environment.lock").open("a") as lock:
        lock.write("jq=1=b\n")
    assert environment(clone, "install").returncode == 0
    assert calls(clone) == [("create", "fio=3=b"), ("install", "jq=1=b")]
    assert (clone / ".venv/own").exists()


def test_an_unfinished_set_up_starts_again(clone):
    assert environment(clone, "install", REFUSE="fio").returncode == 1
    assert (clone / ".venv/half").exists()
    assert environment(clone, "install").returncode == 0
    assert not (clone / ".venv/half").exists()


def test_a_moved_checkout_gets_a_new_environment(clone):
    environment(clone, "install")
    moved = clone.rename(clone.with_name("moved"))
    assert environment(moved, "install").returncode == 0
    assert calls(moved) == [("create", "fio=3=b")] * 2


def test_another_platform_falls_back_and_is_not_called_locked(clone):
    (clone / "environment.lock").write_text("# platform: Other\nfio=3=b\n")
    assert "another platform" in environment(clone, "install").stderr
    assert calls(clone) == [("create", WANTED[-1])]
    assert environment(clone, "is-locked").returncode == 1
    (clone / ".venv/conda-meta/fio-3-b.json").touch()
    assert environment(clone, "is-locked").returncode == 0


def test_the_oldest_environment_pins_each_dependency_to_its_bound(clone):
    python = clone.parent / "python3.11"
    python.write_text('#!/bin/sh\nmkdir -p "$4/bin" && ln -s /bin/echo "$4/bin/python"\n')
    python.chmod(0o755)
    assert "--constraint .venv-oldest/constraints.txt" in environment(clone, "oldest").stdout
    pins = (clone / ".venv-oldest/constraints.txt").read_text().split()
    assert pins == [each.replace(">=", "==") for each in REQUIREMENTS]


def test_all_missing_tools_are_named_at_once(clone):
    done = environment(clone, "require", "absent-one", "sh", "absent-two")
    assert done.returncode == 1
    assert "distribution: absent-one absent-two." in done.stderr
