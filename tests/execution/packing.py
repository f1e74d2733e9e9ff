"""Opens the archives of `nvmelab pack`, and compares what they load to."""

import subprocess
import tarfile

import pandas as pd


def unpack(archive):
    subprocess.run(["tar", "-xf", archive, "-C", archive.parent], check=True)
    return archive.with_name(archive.name.removesuffix(".tar.gz"))


def files_in(archive):
    """Each file's name and content."""
    with tarfile.open(archive) as tar:
        assert {(each.uname, each.gname, each.uid, each.gid) for each in tar} == {("", "", 0, 0)}
        return [(each.name, tar.extractfile(each).read()) for each in tar]


def same_results(one, other, *, but=()):
    for name in ("points", "runs", "histograms", "timeline", "parts", "cpu", "faults", "profiles"):
        frames = (
            getattr(each, name).drop(columns=["dataset", *but], errors="ignore")
            for each in (one, other)
        )
        pd.testing.assert_frame_equal(*frames, check_exact=True, obj=name)
