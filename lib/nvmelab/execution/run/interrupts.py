"""Turns Ctrl-C, a hang-up and SIGTERM into one orderly stop, however often they come."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    def __init__(self) -> None:
        self.seen = False
        self.on_first: Callable[[], None] | None = None

    @contextlib.contextmanager
    def caught(self) -> Iterator[None]:
        # Under nohup a hang-up is ignored, and stays so.
        wanted = [
            each
            for each in _SIGNALS
            if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN
        ]
        before = {each: signal.signal(each, self._handle) for each in wanted}
        try:
            yield
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)

    def _handle(self, number: int, frame: object) -> None:
        if not self.seen and self.on_first:
            self.on_first()
        self.seen = True
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopping. The hosts are being put back as they were; please wait.\n")
