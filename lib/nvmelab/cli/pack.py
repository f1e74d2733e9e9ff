"""`nvmelab pack`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def pack(
    campaign: Annotated[Path, typer.Argument(help="A campaign's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.tar.gz", help="The archive to write.")],
    redact: Annotated[
        bool,
        typer.Option(
            "--redact", help="Replace serial numbers, host names, addresses, NQNs and paths."
        ),
    ] = False,
) -> None:
    """Make one archive of a campaign, with checksums, that loads as it is."""
    from nvmelab.execution import archive
    from nvmelab.execution.wording import counted, listed, size

    packed = archive.pack(campaign, out, redact=redact)
    if packed.left_out:
        cause = "links, or files that cannot be redacted" if redact else "not plain files"
        print(f"Left out, as {cause}: {listed(packed.left_out, 5)}.", file=sys.stderr)
    print(f"Packed {counted(packed.files, 'file')} in {size(out.stat().st_size)}.", file=sys.stderr)
    print(out)
