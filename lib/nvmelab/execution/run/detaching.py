"""Lets a campaign outlive its terminal, once its hosts have passed their checks."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

CONSOLE_FILE = "console.log"
_LOOSE = b"\0"


def detach(folder: Path) -> Callable[[], None] | int:
    """Forks. The child gets the function that cuts it loose, and the parent an exit status.

    Until the child calls it, its errors reach the terminal and Ctrl-C stops it. They go through a
    pipe, since a process that kept the caller's standard error would keep `ssh` from returning.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
        return _relay(reading, child, folder)
    os.close(reading)
    os.setsid()
    os.dup2(writing, 2)

    def cut_loose() -> None:
        sys.stderr.flush()
        with (folder / CONSOLE_FILE).open("ab") as console, open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), 0)
            os.dup2(nothing.fileno(), 1)
            os.dup2(console.fileno(), 2)
        os.write(writing, _LOOSE)

    return cut_loose


def _relay(reading: int, child: int, folder: Path) -> int:
    """To the terminal until the child is loose, and to its log from then on."""
    while (byte := os.read(reading, 1)) not in (b"", _LOOSE):
        os.write(2, byte)
    if not byte:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with (folder / CONSOLE_FILE).open("ab") as console:
        subprocess.Popen(
            ["cat"], stdin=reading, stdout=console, stderr=console, start_new_session=True
        )
    return 0
