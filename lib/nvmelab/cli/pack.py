"""`nvmelab pack`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nvmelab.model.errors import InputError

_MOST_LISTED = 20


def pack(
    campaign: Annotated[Path, typer.Argument(help="A campaign's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.tar.gz", help="The archive to write.")],
    redact: Annotated[
        bool,
        typer.Option("--redact", help="Pack only what is known to say nothing of your lab."),
    ] = False,
    keep_names: Annotated[
        bool,
        typer.Option(
            "--keep-names", help="With --redact, keep your plan's description, names and labels."
        ),
    ] = False,
) -> None:
    """Make one archive of a campaign, with checksums, that loads as it is."""
    from nvmelab.execution.share import archive
    from nvmelab.model.words import counted, disk_size, first_few

    if keep_names and not redact:
        raise InputError("--keep-names is an option of --redact. Without that, all names are kept.")
    packed = archive.pack(campaign, out, redact=redact, keep_names=keep_names)
    lines = []
    if packed.left_out:
        files = first_few(packed.left_out, _MOST_LISTED)
        lines.append(f"Left out, as links or not known as a campaign's files: {files}.")
    if packed.withheld:
        lines.append(f"Left out, as they may identify your lab: {', '.join(packed.withheld)}.")
    if packed.stand_ins:
        lines.append("Your own names have stand-ins. Add --keep-names if they may be seen.")
        lines += (f"  {stand_in} for {name}" for name, stand_in in packed.stand_ins.items())
    lines.append(f"Packed {counted(packed.files, 'file')} in {disk_size(out.stat().st_size)}.")
    print(*lines, sep="\n", file=sys.stderr)
    print(out)
