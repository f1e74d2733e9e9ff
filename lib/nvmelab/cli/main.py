"""The `nvmelab` command."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from nvmelab import __version__
from nvmelab.cli import (
    check,
    clean,
    compare,
    describe,
    discover,
    history,
    init,
    pack,
    plan,
    plot,
    report,
    run,
    scorecard,
    size,
    status,
    table,
)
from nvmelab.model.errors import EmptyAnswer, Exit, InputError
from nvmelab.model.secrets import hide, is_secret

# Plain help, because importing rich takes longer than all the rest of --help.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    discover.discover,
    plan.plan,
    run.run,
    status.status,
    clean.clean,
    pack.pack,
    report.report,
    scorecard.scorecard,
    table.table,
    plot.plot,
    size.size,
    describe.describe,
    check.check,
    compare.compare,
    history.history,
    init.init,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nvmelab {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure NVMe and NVMe over Fabrics, and rebuild reports from the results."""


def main() -> None:
    # The environment's fio, sar and jq are found without activating it.
    tools = os.path.dirname(sys.executable)
    os.environ["PATH"] = os.pathsep.join([tools, os.environ.get("PATH", os.defpath)])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale, so that no label is lost. A path keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.simplefilter("error", EmptyAnswer)
    try:
        # The parser would repeat it in its message about an argument too many.
        if any(is_secret("", word.partition("=")[0]) for word in sys.argv[1:]):
            raise InputError("A secret must follow its option's name and =, with no space between.")
        app(prog_name="nvmelab")
    except (InputError, EmptyAnswer) as error:
        print(f"nvmelab: {hide(str(error))}", file=sys.stderr)
        sys.exit(Exit.UNUSABLE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"nvmelab: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(Exit.UNUSABLE)
