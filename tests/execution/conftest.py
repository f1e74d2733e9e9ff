import os
import shutil
import subprocess
import sys

import pytest

from tests.execution.running import write_plan, write_toml


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("original")
    write_plan(home, {})
    write_toml(home / "rig.toml", target={"name": "here"}, scratch={"size_mib": 4})
    command = [sys.executable, "-m", "nvmelab", "run", "plan.toml", "--rig", "rig.toml"]
    state = {"NVMELAB_STATE_DIR": str(home / "state")}
    command += ["--set", "repeats=2", "--out", "out"]
    subprocess.run(command, cwd=home, env=os.environ | state, check=True)
    return home


@pytest.fixture
def out(original, tmp_path):
    """A campaign of two runs that real fio made, beside its plan.toml and rig.toml."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


@pytest.fixture
def resume(cli):
    arguments = ("plan.toml", "--rig", "rig.toml", "--set", "repeats=2", "--out", "out")
    return lambda *more: cli("run", *arguments, *more)
