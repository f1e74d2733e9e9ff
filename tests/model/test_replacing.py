"""A file is replaced whole, and only if nvmelab wrote it and nobody has changed it."""

import errno
import gzip
import io
import os
import random
import subprocess
import tarfile
from functools import cache
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from PIL import Image

from nvmelab.model.replacing import NotOursError, replace_file, replacing
from tests.report.support import require

NAMES = ["a.svg", "a.PDF", "a.png", "a.html", "a.tar.gz", "a.tgz", ".tar.gz"]


@cache
def content_for(name, words):
    form = name.lower().rpartition(".")[2]
    if form == "html":
        return f"<!doctype html><title>A page</title><p>{words}</p>\n".encode()
    content = io.BytesIO()
    if form in ("gz", "tgz"):
        with tarfile.open(fileobj=content, mode="w:gz") as tar:
            member = tarfile.TarInfo(words)
            member.size = 3 << 19  # Longer than a block of the checksum.
            tar.addfile(member, io.BytesIO(random.Random(0).randbytes(member.size)))
    else:
        figure = Figure(figsize=(1, 1))
        figure.text(0, 0.5, words)
        figure.savefig(content, format=form)
    return content.getvalue()


def stream(path, content):
    with replacing(path) as file:
        file.write(content)


@pytest.mark.parametrize("write", [replace_file, stream])
@pytest.mark.parametrize("name", NAMES)
def test_our_file_is_replaced_until_any_part_of_it_is_changed(tmp_path, name, write):
    path = tmp_path / "new" / name
    write(path, content_for(name, "first"))
    write(path, content_for(name, "second"))
    ours = path.read_bytes()
    assert ours.startswith(content_for(name, "second")[:-30])
    places = [0, len(ours) // 2, *range(-120, 0, 7)]
    flipped = [ours[:at] + bytes([ours[at] ^ 1]) + ours[at + 1 :] for at in places]
    for edited in [*flipped, ours + b"\n", ours[:-2], b"my own"]:
        path.write_bytes(edited)
        with pytest.raises(NotOursError, match="did not make it or it has been changed"):
            write(path, content_for(name, "first"))
        assert path.read_bytes() == edited
    assert list(path.parent.iterdir()) == [path]


def test_other_programs_read_a_sealed_file_as_before(tmp_path):
    for name in NAMES:
        replace_file(tmp_path / name, content_for(name, "first"))
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    with Image.open(tmp_path / "a.png") as image:
        image.verify()
    archive = tmp_path / "a.tar.gz"
    assert gzip.decompress(archive.read_bytes()) == gzip.decompress(
        content_for(archive.name, "first")
    )
    for mode in ("r", "r|gz"):
        with tarfile.open(archive, mode) as tar:
            assert tar.getnames() == ["first"]
    require("pdftotext")
    for command in (["tar", "-tzf", archive], ["pdftotext", tmp_path / "a.PDF", "-"]):
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert (done.stdout.strip(), done.stderr) == ("first", "")


@pytest.mark.parametrize("there", [b"", b"<p>new</p>"])
def test_a_file_with_nothing_to_lose_is_replaced(tmp_path, there):
    path = tmp_path / "a.html"
    path.write_bytes(there)
    replace_file(path, b"<p>new</p>")
    replace_file(path, b"<p>newer</p>")
    assert path.read_bytes().startswith(b"<p>newer</p>")


def test_a_link_and_the_files_mode_are_kept(tmp_path):
    link, target = tmp_path / "link.html", tmp_path / "target"
    link.symlink_to(target)
    replace_file(link, b"first")
    target.chmod(0o600)
    replace_file(link, b"second")
    assert link.is_symlink() and target.read_bytes().startswith(b"second")
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_what_is_no_plain_file_is_refused(tmp_path, make):
    make(tmp_path / "a.html")
    with pytest.raises(NotOursError, match="not a plain file"):
        replace_file(tmp_path / "a.html", b"new")


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "a.html"
    with pytest.raises(NotOursError), replacing(path) as file:
        file.write(b"new")
        path.write_bytes(b"my own")
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"my own"]


def test_a_failed_write_names_the_file_and_leaves_the_earlier_one(tmp_path):
    path = tmp_path / "a.html"
    replace_file(path, b"first")
    earlier = path.read_bytes()
    with pytest.raises(OSError) as raised, replacing(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert raised.value.filename == str(path)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [earlier]
