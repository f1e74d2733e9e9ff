"""Kernels that stay warm, since starting one and importing pandas takes longer than a notebook."""

import os
import queue
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync

MAX_KERNELS = 4  # Each holds its own copy of the data.
_START_TIMEOUT_S = 300
_MAX_SOCKET_PATH = 90

T = TypeVar("T")


class Kernel:
    """One IPython kernel on our own interpreter. Only the thread that made it may use it."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(exist_ok=True)
        self._scratch = scratch
        # With no folders to search, "python3" is this interpreter and never a user's other one.
        self.manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.manager.connection_file = str(scratch / "kernel.json")
        if len(os.fsencode(scratch)) < _MAX_SOCKET_PATH:
            self.manager.transport, self.manager.ip = "ipc", str(scratch / "ipc")

    def start(self) -> None:
        """In its scratch folder, since Python and the libraries load what they find there."""
        search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        settings = {
            "IPYTHONDIR": str(self._scratch),
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, filter(None, search_path))),
        }
        with (self._scratch / "log").open("w") as log:
            run_sync(self.manager.start_kernel)(
                extra_arguments=["--HistoryManager.enabled=False"],
                cwd=str(self._scratch),
                env={**os.environ, **settings},
                stdout=log,
                stderr=log,
            )
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.allow_stdin = False
        try:
            run_sync(self.client.wait_for_ready)(timeout=_START_TIMEOUT_S)
        except RuntimeError as error:
            cause = f"{error}. {self._last_words()}"
            raise OSError(f"the notebooks' kernel did not start: {cause}") from None

    def is_alive(self) -> bool:
        return bool(run_sync(self.manager.is_alive)())

    def cause_of_death(self) -> str:
        status = run_sync(self.manager.provisioner.wait)() if self.manager.provisioner else None
        if status == -signal.SIGKILL:
            cause = "it was killed, as Linux does when memory runs out"
        elif status and status < 0:
            cause = signal.strsignal(-status) or f"signal {-status}"
        else:
            cause = f"exit status {status}"
        return f"{cause}. {self._last_words()}".rstrip()

    def _last_words(self) -> str:
        return (self._scratch / "log").read_text(errors="replace").strip()[-500:]

    def kill(self) -> None:
        """From any thread. A kernel leads a process group, with whatever it started."""
        process = getattr(self.manager.provisioner, "process", None)
        if process and process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        if hasattr(self, "client"):
            self.client.stop_channels()
        if self.manager.has_kernel:
            run_sync(self.manager.shutdown_kernel)(now=True)


class KernelPool:
    """A thread and a kernel for each core, up to `most`. Work is taken in the order given."""

    def __init__(self, scratch: Path, prepare: Callable[[Kernel], object], most: int) -> None:
        self._prepare = prepare
        self._work: queue.SimpleQueue[tuple[Callable[[Kernel], Any], Future[Any]] | None]
        self._work = queue.SimpleQueue()
        self._kernels: list[Kernel] = []
        self._closing = False
        self._threads = [
            threading.Thread(target=self._serve, args=[scratch / str(number)], daemon=True)
            for number in range(min(_cores(), most, MAX_KERNELS))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Callable[[Kernel], T]) -> Future[T]:
        future: Future[T] = Future()
        self._work.put((job, future))
        return future

    def close(self) -> None:
        self._closing = True
        for _ in self._threads:
            self._work.put(None)
        for thread in self._threads:
            while thread.is_alive():
                for kernel in list(self._kernels):
                    kernel.kill()
                thread.join(0.1)

    def _serve(self, scratch: Path) -> None:
        kernel = None
        # A failure to start comes again with the first job, which can report it.
        with suppress(Exception):
            kernel = self._start(scratch)
        while (work := self._work.get()) and not self._closing:
            job, future = work
            if not future.set_running_or_notify_cancel():
                continue
            try:
                if kernel is None or not kernel.is_alive():
                    self._retire(kernel)
                    kernel = None
                    kernel = self._start(scratch)
                future.set_result(job(kernel))
            except BaseException as error:
                future.set_exception(error)
        self._retire(kernel)
        ensure_event_loop().close()

    def _start(self, scratch: Path) -> Kernel:
        kernel = Kernel(scratch)
        self._kernels.append(kernel)
        try:
            kernel.start()
            self._prepare(kernel)
        except BaseException:
            self._retire(kernel)
            raise
        return kernel

    def _retire(self, kernel: Kernel | None) -> None:
        if kernel:
            kernel.close()
            self._kernels.remove(kernel)


@contextmanager
def kernel_pool(
    prepare: Callable[[Kernel], object], most: int = MAX_KERNELS
) -> Iterator[KernelPool]:
    with tempfile.TemporaryDirectory(prefix="nvmelab-") as scratch:
        pool = KernelPool(Path(scratch), prepare, most)
        try:
            yield pool
        finally:
            pool.close()


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
