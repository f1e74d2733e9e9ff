"""Copies a campaign's files for someone else: byte for byte, unless they hold a secret."""

from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from nvmelab.execution.run.folder import encode_record
from nvmelab.execution.run.profile_stacks import without_secrets
from nvmelab.execution.run.request import PLAN_FOLDER
from nvmelab.execution.run.secret_filter import bytes_without, toml_without
from nvmelab.formats.call_stacks import FOLDED_SUFFIX, read_folded, write_folded
from nvmelab.formats.files import read_bytes
from nvmelab.model.campaign import CAMPAIGN_FILE, RUN_FILE, Run
from nvmelab.model.campaign_reading import read_campaign, read_run, read_secrets
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text
from nvmelab.model.tomlfile import read_toml
from nvmelab.model.upgrades import upgraded_point, upgraded_run
from nvmelab.planning.spec.plan_file import has_keys_of_a_plan


class Copier:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.secrets = read_secrets(folder)
        self.stored = read_campaign(folder)
        self.points = {each.id: upgraded_point(each) for each in self.stored.points}

    def copy(self, path: PurePosixPath) -> tuple[str, bytes] | None:
        """The copy's name and content. None if it cannot be read well enough to find a secret."""
        try:
            if path.parts[0] == PLAN_FOLDER and not has_keys_of_a_plan(
                read_toml(self.folder / path)
            ):
                return None
            return self._with_new_ids(str(path)), self._content(path)
        except InputError:
            return None

    def _content(self, path: PurePosixPath) -> bytes:
        file = self.folder / path
        if self.secrets:
            if str(path) == CAMPAIGN_FILE:
                return encode_record(replace(self.stored, points=tuple(self.points.values())))
            if path.name == RUN_FILE and (run := self._run(file.parent)):
                return encode_record(run)
            if path.name.endswith(FOLDED_SUFFIX):
                stacks = read_folded(decode_text(read_bytes(file)))
                return write_folded(without_secrets(stacks, self.secrets))
        if path.name == "sar.json" or path.suffix == ".gz":
            return file.read_bytes()
        data = toml_without(file).encode() if path.suffix == ".toml" else file.read_bytes()
        text = bytes_without(data, self.secrets).decode(errors="surrogateescape")
        return self._with_new_ids(text).encode(errors="surrogateescape")

    def _run(self, folder: Path) -> Run | None:
        """None for a damaged record, which is copied as text."""
        try:
            run = read_run(folder)
        except InputError:
            return None
        if not (point := self.points.get(run.point)):
            return None
        return replace(upgraded_run(run, point, self.secrets), point=point.id)

    def _with_new_ids(self, text: str) -> str:
        for old, point in self.points.items():
            if old != point.id:
                text = text.replace(old, point.id)
        return text
