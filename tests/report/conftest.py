import subprocess
import sys
from pathlib import Path

import pytest

from nvmelab.report import inputs, kernels
from nvmelab.report.build import build_reports


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """All shipped reports, built once by the real command in an empty working folder."""
    work = tmp_path_factory.mktemp("shipped")
    done = subprocess.run(
        [sys.executable, "-m", "nvmelab", "report"], cwd=work, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return work / "figures"


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Build reports in this process, on one kernel, from the working folder's notebooks alone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kernels, "MAX_KERNELS", 1)

    def call(*datasets, notebooks=None, out="figures", force=False, **options):
        chosen = notebooks or sorted(tmp_path.glob("notebooks/*.ipynb"))
        monkeypatch.setattr(inputs, "notebooks_for", lambda request: chosen)
        requests = [inputs.request_for(str(dataset), **options) for dataset in datasets]
        return build_reports(requests, Path(out), force=force, say=lambda progress: None)

    return call
