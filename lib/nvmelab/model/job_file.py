"""A user's own fio job, as a campaign keeps it: only its options, and never its text or path."""

from typing import Annotated

import msgspec
from msgspec import Meta

# fio takes any section whose name starts with "global" for its defaults.
LoadName = Annotated[
    str,
    Meta(
        pattern=r"^(?!global)[A-Za-z0-9][A-Za-z0-9_-]{0,39}\Z",
        description="up to 40 letters, digits, _ and -, which do not start with 'global'",
    ),
]


class Section(msgspec.Struct, frozen=True):
    """One job, with what it inherits from [global]. Each option is under its main name."""

    name: LoadName
    options: dict[str, str]

    @property
    def pattern(self) -> str:
        return self.options.get("rw", "read").partition(":")[0]


class JobFile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The sections that run together."""

    name: Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,300}\Z", description="one line of text")]
    sections: Annotated[tuple[Section, ...], Meta(min_length=1, max_length=64)]
    engine: str = ""
    reported_apart: bool = False  # With new_group, as a victim and a bully are.
    superseded: tuple[str, ...] = ()  # Its options that the plan decides.
