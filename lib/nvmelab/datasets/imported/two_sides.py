"""Infers the factors of two folders that are to be compared, so that their points can match.

Inferred apart, a folder that holds only xfs would lack the factor that tells xfs from ext4 in the
other, and a bare number could count repeats in one and be a factor in the other.
"""

from nvmelab.datasets.imported.inference.families import masked
from nvmelab.datasets.imported.inference.infer import infer
from nvmelab.datasets.imported.loading import ImportedFolder
from nvmelab.datasets.templates import AUTO

_STACK = ("transport", "target", "engine", "scheduler")


def infer_alike(base: ImportedFolder, new: ImportedFolder) -> None:
    """Names the results of both. Any that are left unnamed are inferred within their own side."""
    if not (base.naming.infers and new.naming.infers):
        return
    larger, smaller = sorted([base.unnamed(), new.unnamed()], key=len, reverse=True)
    # Only one side's files are evidence for a name. The change that is being measured would
    # otherwise look like a spread too wide for repeats.
    shapes = {masked(part.source) for part in larger}
    named_otherwise = [part for part in smaller if masked(part.source) not in shapes]
    if len(named_otherwise) < len(smaller):
        inferred = infer(
            larger + named_otherwise,
            stated={*base.about.factors} & {*new.about.factors},
            cpu=AUTO if base.folder.captures or new.folder.captures else "",
            known=base.known_names() | new.known_names(),
        )
        base.adopt(inferred)
        new.adopt(inferred)
    elif smaller:
        # In tcp.json against rdma.json, the transport is the change and must not block the match.
        base.adopt(base.infer(stated=_STACK))
