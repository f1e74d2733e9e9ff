"""Lets a campaign outlive its terminal, once its hosts have passed their checks."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

CONSOLE_FILE = "console.log"


def detach(folder: Path) -> Callable[[], None] | int:
    """Forks. The child gets the function that cuts it loose, and the parent an exit status.

    Until the child calls it, its errors reach the terminal and Ctrl-C stops it.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
        return 0 if os.read(reading, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(reading)
    os.setsid()

    def cut_loose() -> None:
        sys.stderr.flush()
        with (folder / CONSOLE_FILE).open("ab") as console, open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), 0)
            os.dup2(nothing.fileno(), 1)
            os.dup2(console.fileno(), 2)
        os.write(writing, b"!")

    return cut_loose
