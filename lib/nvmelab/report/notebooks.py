"""Has papermill execute a notebook on a warm kernel, and drops what varies between runs."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines
from papermill.translators import PythonTranslator

from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text
from nvmelab.report.kernels import Kernel
from nvmelab.report.own_code import CODE_FOLDERS

_ENGINE = "nvmelab-warm"
_HELPERS = "__import__('importlib').import_module('nvmelab.report.in_kernel')"
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_WIDGET = "application/vnd.jupyter.widget-view+json"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FRAME = re.compile(r"^File (.+:\d+), in ([^(\s]+)", re.MULTILINE)

Notebook = Any  # nbformat's NotebookNode, whose fields have no types.
_nbformat: Any = nbformat


class NotebookError(Exception):
    """A notebook did not run to its end. The message says where and why."""


class _WarmEngine(Engine):  # type: ignore[misc]
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        kernel: Kernel = options["kernel"]
        client = PapermillNotebookClient(
            nb_man,
            km=kernel.manager,
            coalesce_streams=options["coalesce"],
            store_widget_state=False,
        )
        client.kc, client.log = kernel.client, logging.getLogger("papermill")
        client.execute()


papermill_engines.register(_ENGINE, _WarmEngine)
# It warns of each parameter that a notebook does without, and logs what it also raises.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


def warm_up(kernel: Kernel, *, own_modules: bool) -> None:
    """With `own_modules`, notebooks can import the working folder's modules, as in JupyterLab."""
    module_folders = [os.path.abspath(folder) for folder in CODE_FOLDERS] if own_modules else []
    call(kernel, "warm_up", folder=os.getcwd(), module_folders=module_folders)


def call(kernel: Kernel, function: str, **arguments: object) -> str:
    """Call a function of `in_kernel`, and give what it printed."""
    cell = _nbformat.v4.new_code_cell(f"{_HELPERS}.{function}(**{arguments!r})")
    done = _execute(kernel, _nbformat.v4.new_notebook(cells=[cell]), {}, "loading", coalesce=False)
    return "".join(out.text for out in done.cells[0].outputs if out.get("name") == "stdout")


def execute(
    kernel: Kernel, path: Path, parameters: Mapping[str, object], out: Path | None = None
) -> Notebook:
    """The executed notebook. It saves its tables and figures in `out`, and does not record that."""
    try:
        notebook = _nbformat.reads(decode_text(path.read_bytes()), as_version=4)
    except (ValueError, _nbformat.ValidationError) as error:
        raise InputError(f"{path}: not a notebook ({error}).") from None
    for cell in notebook.cells:
        # Otherwise papermill copies and validates the old outputs before it drops them.
        cell.get("outputs", []).clear()
    given = {**parameters, "out": str(out)} if out else parameters
    call(kernel, "reset", folder=os.getcwd())
    return _tidy(_execute(kernel, notebook, given, path.name), parameters)


def as_bytes(notebook: Notebook) -> bytes:
    return f"{_nbformat.v4.writes(notebook)}\n".encode()


def _execute(
    kernel: Kernel,
    notebook: Notebook,
    parameters: Mapping[str, object],
    name: str,
    coalesce: bool = True,
) -> Notebook:
    """nbclient's time to `coalesce` printed output grows with the square of a line's length."""
    try:
        return papermill.execute_notebook(
            notebook,
            None,
            parameters,
            engine_name=_ENGINE,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel=kernel,
            coalesce=coalesce,
        )
    except DeadKernelError:
        raise NotebookError(f"{name}: its kernel died: {kernel.cause_of_death()}") from None
    except papermill.PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        raise NotebookError(f"{name} failed with {_described(error)}") from None


def _described(error: papermill.PapermillExecutionError) -> str:
    """The exception, the function that raised it, and the cell. Some have no message."""
    message = error.evalue or ("out of memory" if error.ename == "MemoryError" else "")
    traceback = _COLOUR.sub("", "\n".join(error.traceback))
    raised = [f"  raised in {function} ({place})" for place, function in _FRAME.findall(traceback)]
    cell = [f"    {line}" for line in error.source.splitlines()[:12]]
    exception = f"{error.ename}: {message}" if message else error.ename
    return "\n".join([exception, *raised[-1:], "  in this cell:", *cell])


def _tidy(notebook: Notebook, parameters: Mapping[str, object]) -> Notebook:
    notebook.metadata = _nbformat.from_dict(_METADATA)
    count = 0
    for number, cell in enumerate(notebook.cells, start=1):
        tags = cell.metadata.get("tags", [])
        cell.id = f"cell-{number}"
        cell.metadata = _nbformat.from_dict({"tags": tags} if tags else {})
        if "injected-parameters" in tags:
            cell.source = PythonTranslator.codify(parameters).rstrip()
        if cell.get("execution_count"):
            cell.execution_count = count = count + 1
        if "outputs" in cell:
            # The only error that gets this far is the clean end of a notebook that does not apply.
            cell.outputs = [output for output in cell.outputs if output.output_type != "error"]
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(_WIDGET, None)
            if "execution_count" in output:
                output.execution_count = count
    return notebook
