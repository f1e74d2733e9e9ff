"""Emulated hosts for tests."""

import json
import os
import shlex
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

GUESTS = Path(__file__).resolve().parents[2] / "runners/vm/guests"
DEFAULTS = {"kvm": False, "cpus": 2, "memory_mib": 3072, "drive_mib": 64, "links": []}


@cache
def skip_reason(*kernels):
    """What to install before guests can boot, or "". Always "" where they must not be skipped."""
    if os.environ.get("NVMELAB_REQUIRE_GUESTS") == "1":
        return ""
    checked = subprocess.run([GUESTS, "check", *kernels], capture_output=True, text=True)
    return " ".join(checked.stdout.splitlines())


@dataclass
class Guests:
    ssh_config: Path
    process: subprocess.Popen
    sockets: str

    def run(self, host, script, timeout=600):
        """Run a bash script as root, over a connection that is kept until the guest ends."""
        kept = ["ControlMaster=auto", f"ControlPath={self.sockets}/%n", "ControlPersist=yes"]
        options = [f"-o{option}" for option in kept]
        return subprocess.run(
            ["ssh", "-F", self.ssh_config, *options, host, f"eval {shlex.quote(script)}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="backslashreplace",
            timeout=timeout,
        )


@contextmanager
def booted(spec, folder):
    """Boot the guests of a guests.json, in which all but `hosts` may be left out."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "guests.json").write_text(json.dumps(DEFAULTS | spec))
    errors = folder / "guests.log"
    with (
        errors.open("w") as log,
        # A socket's path must be short.
        tempfile.TemporaryDirectory(dir="/tmp") as sockets,
        subprocess.Popen(
            [GUESTS, "run", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        assert process.stdout.readline() == b"ready\n", errors.read_text()
        yield Guests(folder / "ssh_config", process, sockets)
