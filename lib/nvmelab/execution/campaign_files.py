"""Tells the files that nvmelab writes in a campaign's folder from any others that lie there."""

import re
from pathlib import PurePosixPath

# What a host leaves in a run or a step. docs/data-format.md describes them.
_OF_A_HOST = r"""
    (job|verify)\.fio | (fio|verify|bdev|sar)\.json | (perf|paths)\.txt | reactors\.jsonl
    | (inventory|load|stack|counters-before|counters-after|clock|power|fault|purge)\.tsv
    | (load|verify|runner|kernel)\.log | second_iops\.\d+\.log | done\d+_clat_hist\.\d+\.log
    | target-\d+\.(json|log) | (cycles|cpu-clock)\.folded\.gz
"""
_RUN = r"runs/[^/]+/\d[^/]*-\d[^/]*"  # Loading also takes a run that was copied or renamed.
_OURS = re.compile(
    rf"""
    campaign\.json | steps\.jsonl | console\.log | (rig|dataset|plan/[^/]+)\.toml
    | {_RUN}/run\.json | ({_RUN}|(hosts|steps)/\d+)/[^/]+/({_OF_A_HOST})
    """,
    re.VERBOSE | re.ASCII,
)


def is_campaign_file(path: PurePosixPath) -> bool:
    """By its path within the folder. This includes `dataset.toml`, which loading reads."""
    return bool(_OURS.fullmatch(str(path)))
