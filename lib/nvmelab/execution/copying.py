"""Copies a campaign's files for someone else: byte for byte, unless they hold a secret."""

from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from nvmelab.execution.folder import encode_record
from nvmelab.formats.call_stacks import FOLDED_SUFFIX, read_folded, write_folded
from nvmelab.formats.files import read_bytes
from nvmelab.model.campaign import (
    CAMPAIGN_FILE,
    RUN_FILE,
    Campaign,
    Run,
    read_campaign,
    read_run,
    read_secrets,
    shown_id,
)
from nvmelab.model.errors import InputError
from nvmelab.model.stored_secrets import is_stand_in, without
from nvmelab.model.text import decode_text


class Copier:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.secrets = read_secrets(folder)
        self.stored = read_campaign(folder)
        self.points = {each.id: replace(each, id=shown_id(each)) for each in self.stored.points}

    def copy(self, path: PurePosixPath, data: bytes) -> tuple[str, bytes] | None:
        """The copy's name and content, or None to leave the file out."""
        return self.rewrite(path, data) if self.secrets else (str(path), data)

    def rewrite(self, path: PurePosixPath, data: bytes) -> tuple[str, bytes]:
        if str(path) == CAMPAIGN_FILE:
            data = encode_record(self.campaign())
        elif path.name == RUN_FILE and (run := self._stored_run(path)):
            data = encode_record(self.run(run))
        elif path.name.endswith(FOLDED_SUFFIX):
            data = write_folded(self._stacks(path))
        elif path.name != "sar.json":
            text = without(data.decode(errors="surrogateescape"), self.secrets)
            data = self.content(path, self._with_new_ids(text)).encode(errors="surrogateescape")
        return self._with_new_ids(self.name(path)), data

    def campaign(self) -> Campaign:
        return replace(self.stored, points=tuple(self.points.values()))

    def run(self, run: Run) -> Run:
        point = self.points[run.point]
        stand_ins = {name: value for name, value in point.factors.items() if is_stand_in(value)}
        reason = without(run.reason, self.secrets)
        return replace(run, point=point.id, factors=run.factors | stand_ins, reason=reason)

    def name(self, path: PurePosixPath) -> str:
        return str(path)

    def content(self, path: PurePosixPath, text: str) -> str:
        return text

    def stack(self, stack: str) -> str:
        return without(stack, self.secrets)

    def _stacks(self, path: PurePosixPath) -> Counter[str]:
        """A damaged file is left empty, since what it gives away cannot be told."""
        stacks = Counter[str]()
        with suppress(InputError):
            for stack, count in read_folded(decode_text(read_bytes(self.folder / path))).items():
                stacks[self.stack(stack)] += count
        return stacks

    def _stored_run(self, path: PurePosixPath) -> Run | None:
        try:
            run = read_run(self.folder / path.parent)
        except InputError:
            return None
        return run if run.point in self.points else None

    def _with_new_ids(self, text: str) -> str:
        for old, point in self.points.items():
            if old != point.id:
                text = text.replace(old, point.id)
        return text
