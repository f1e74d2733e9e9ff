"""Holds a tool's options against a list of those that are known to be harmless.

The tools run as root, and some of their options write files, run programs or reach other devices.
So whatever is not on the list is refused, and so is a value of another form than the listed one.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from nvmelab.model.errors import suggestion

# fio reads what follows a line's first 8,191 bytes as another line, and so as another option.
MAX_VALUE_BYTES = 4000


class Form(NamedTuple):
    pattern: str  # A regular expression for the whole value.
    example: str  # For the message.


class OptionList:
    def __init__(
        self,
        setter: str,
        allowed: Iterable[tuple[str, str, str]],
        causes: Iterable[tuple[str, str]] = (),
        also_known: Iterable[str] = (),
    ) -> None:
        """`setter` is who gives the options, such as "a plan".

        Each row of `allowed` has names, then the pattern and the example of their form. Each row of
        `causes` has names, then why they are refused. Causes only improve the message, as do the
        spellings in `also_known`. Names are separated by spaces, and * stands for any text.
        """
        self.forms = {name: Form(*form) for names, *form in allowed for name in names.split()}
        self._causes = {name: cause for names, cause in causes for name in names.split()}
        self._setter = setter
        self._spellings = [name for name in (*self.forms, *also_known) if "*" not in name]

    def form_of(self, name: str) -> Form | None:
        matching = (form for names, form in self.forms.items() if fnmatchcase(name, names))
        return self.forms.get(name) or next(matching, None)

    def cause_of(self, name: str) -> str:
        matching = (cause for names, cause in self._causes.items() if fnmatchcase(name, names))
        return next(matching, "")

    def refusal(self, name: str, value: str | None) -> str:
        """Why the option may not have this value. Empty if it may. None checks only the name."""
        if not (form := self.form_of(name)):
            return self.cause_of(name) or self._unknown(name)
        if value is None:
            return ""
        if len(value.encode(errors="replace")) > MAX_VALUE_BYTES:
            return f"the value is longer than {MAX_VALUE_BYTES:,} bytes"
        if re.fullmatch(form.pattern, value, re.ASCII):
            return ""
        if "$" in value:
            return "variables and keywords are not expanded. Write the value out"
        return f"expected a value such as {form.example}"

    def _unknown(self, name: str) -> str:
        hint = suggestion(name, self._spellings)
        near = f". {hint}" if hint.endswith("?") else ""
        return f"this is not among the options that {self._setter} may set{near}"
