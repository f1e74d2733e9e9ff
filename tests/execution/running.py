"""Starts `nvmelab` in the background, and watches its campaign."""

import hashlib
import json
import os
import subprocess
import sys
import time

from nvmelab.execution.run.folder import read_log
from nvmelab.model.campaign import run_folders
from nvmelab.model.campaign_reading import read_run


def start(folder, *arguments, before=""):
    """`before` is Python that runs first."""
    code = f"{before}\nfrom nvmelab.cli.main import main\nmain()"
    with (folder / "stderr").open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-c", code, *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"NVMELAB_STATE_DIR": str(folder / "state")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
        )


def eventually(condition, seconds=600, period_s=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(period_s)
    return result


def runs_of(campaign):
    return [read_run(path) for path in run_folders(campaign)]


def kinds_of(campaign):
    return [step.kind for step, _ in read_log(campaign)]


def digests(campaign):
    files = (path for run in run_folders(campaign) for path in run.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def processes_with(text):
    """The ids of those whose environment holds `text`."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/environ", "rb") as file:
                found += [int(pid)] * (os.fsencode(text) in file.read())
        except OSError:
            continue
    return found


def toml(value):
    """A value, or a table inline."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def write_toml(path, **keys):
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in keys.items()))
    return path


def edit_json(path, change):
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))


def write_plan(folder, *cases, **keys):
    brief = {"runtime_s": 1, "ramp_s": 0, "repeats": 1}
    experiment = [{"name": "e", "case": list(cases)}]
    return write_toml(folder / "plan.toml", **brief | keys, experiment=experiment)
