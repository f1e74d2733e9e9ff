"""The errors that users see, and the exit statuses of the commands."""

import warnings
from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    UNUSABLE = 2
    UNDECIDED = 3


class InputError(Exception):
    """A bad call or unusable input. Its message names the cause, and no traceback is shown."""


class EmptyAnswer(UserWarning):
    """An answer has no rows. The message says why."""


def say_why_empty(reason: str) -> None:
    # With no place in the code, so that it shows each time and reads the same on every machine.
    warnings.warn_explicit(reason, EmptyAnswer, "nvmelab", 0)


def suggestion(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or all of them when none is near."""
    from difflib import get_close_matches

    choices = sorted(valid)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def with_stop(cause: object) -> str:
    """A cause as the end of a sentence. One that suggests a spelling ends in a question."""
    return f"{cause}{'' if str(cause).endswith(('.', '?')) else '.'}"
