import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture
def cli(tmp_path):
    """Run the real command in an empty working folder, with a host lock of its own."""

    def call(*arguments, cwd=tmp_path, env=None, timeout=900):
        done = subprocess.run(
            [sys.executable, "-m", "nvmelab", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "NVMELAB_STATE_DIR": str(tmp_path / "state"), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return call
