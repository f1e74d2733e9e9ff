import io
import tarfile
import tempfile
import zipfile

import pandas as pd
import pytest

import nvmelab
from nvmelab.datasets import archives
from nvmelab.formats import files
from nvmelab.model.errors import InputError
from tests.formats.made import job, report, write

FILES = {
    "study/dataset.toml": 'title = "Two drives"\nnames = "{drive}.json"\n',
    "study/a.json": report(job({1000: 5000})),
    "study/b.json": report(job({2000: 3000})),
}


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in members.items():
                archive.writestr(name, text)
        return path
    with tarfile.open(path, f"w:{path.suffix[1:].removeprefix('tar')}") as archive:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(text, tuple):
                info.type, info.linkname = text
                text = ""
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return path


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Nothing is left behind, whether or not the archive loads."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


@pytest.mark.parametrize("ending", ["zip", "tar", "tar.gz", "tar.xz"])
def test_an_archive_loads_as_its_folder(tmp_path, ending):
    path = pack(tmp_path / f"study.{ending}", FILES)
    data = nvmelab.load(path)
    pd.testing.assert_frame_equal(
        data.points, nvmelab.load(write(tmp_path, FILES) / "study").points
    )
    assert (data.name, data.title, data.path) == ("study", "Two drives", path)


@pytest.mark.parametrize("ending", ["zip", "tar"])
def test_a_name_that_leads_outside_is_refused(tmp_path, ending):
    with pytest.raises(InputError, match="outside the archive"):
        nvmelab.load(pack(tmp_path / f"a.{ending}", {"../../../out.json": "x"}))
    assert not (tmp_path / "out.json").exists()


def test_links_are_not_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    members = {"link": (tarfile.SYMTYPE, str(outside)), "link/a.json": FILES["study/a.json"]}
    members |= {"link/copy.json": (tarfile.LNKTYPE, "link/a.json")}
    data = nvmelab.load(pack(tmp_path / "a.tar", members))
    assert data.runs["source"].tolist() == ["a.json"]
    assert data.findings[["where", "check"]].to_numpy().tolist() == [
        ["copy.json", "duplicate-file"]
    ]
    assert not list(outside.iterdir())


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    path = pack(tmp_path / "a.zip", FILES | {"study/huge.txt": " " * (2 << 20)})
    messages = nvmelab.load(path).findings.set_index("where")["message"]
    assert "larger than the limit" in messages["huge.txt"]
    monkeypatch.setattr(archives, "LEAST_LIMIT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        nvmelab.load(path)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        nvmelab.load(path)


@pytest.mark.parametrize("ending", ["zip", "tar.gz"])
def test_a_cut_archive_is_refused_by_name(tmp_path, ending):
    path = pack(tmp_path / f"a.{ending}", FILES)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=f"a.{ending}: it cannot be unpacked"):
        nvmelab.load(path)
