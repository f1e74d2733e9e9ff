"""`python -m nvmelab.report.refresh` rewrites the committed notebooks and figures."""

import sys
from functools import partial
from pathlib import Path

from nvmelab.model.errors import InputError
from nvmelab.model.replacing import write_whole
from nvmelab.present.items import METADATA_KEY
from nvmelab.report import notebooks
from nvmelab.report.build import build_reports
from nvmelab.report.inputs import request_for, shipped_datasets
from nvmelab.report.kernels import Kernel, kernel_pool


def refresh_notebooks(paths: list[Path]) -> None:
    """Execute each in place with its default parameters, as nbval will."""
    with kernel_pool(partial(notebooks.warm_up, own_modules=True)) as pool:
        for run in [pool.submit(partial(_refresh_notebook, path=path)) for path in paths]:
            run.result()


def refresh_figures(out: Path) -> None:
    requests = [request_for(dataset) for dataset in shipped_datasets()]
    for job in build_reports(requests, out, force=True, say=partial(print, file=sys.stderr)):
        if job.error:
            raise job.error


def _refresh_notebook(kernel: Kernel, path: Path) -> None:
    notebook = notebooks.execute(kernel, path, {})
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        # Only a report reads these, and they would repeat each table in every diff.
        output.get("metadata", {}).pop(METADATA_KEY, None)
    write_whole(path, notebooks.as_bytes(notebook))


def main(arguments: list[str]) -> None:
    """All notebooks and figures, or only the notebooks that are named."""
    try:
        refresh_notebooks(list(map(Path, arguments)) or sorted(Path("notebooks").glob("*.ipynb")))
        if not arguments:
            refresh_figures(Path("figures"))
    except (InputError, OSError, notebooks.NotebookError) as error:
        sys.exit(f"nvmelab: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
