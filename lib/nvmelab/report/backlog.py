"""Shares out work so that few kernels need each dataset, since each of them must load it."""

import threading
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Backlog(Generic[T]):
    """Tasks by dataset. Those of one dataset are taken in the order that they were given."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, deque[T]] = {}
        self._workers = Counter[Hashable]()  # How many have taken up each dataset.
        self._changed = threading.Condition()
        self._is_closed = False

    def add(self, dataset: Hashable, task: T) -> None:
        with self._changed:
            self._tasks.setdefault(dataset, deque()).append(task)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def for_one_worker(self) -> Iterator[T]:
        """It stays with a dataset to the end, then goes on to the one that the fewest are on."""
        dataset: Hashable = object()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tasks or self._is_closed)
                if self._is_closed:
                    return
                if dataset not in self._tasks:
                    dataset = min(self._tasks, key=lambda each: self._workers[each])
                    self._workers[dataset] += 1
                task = self._tasks[dataset].popleft()
                if not self._tasks[dataset]:
                    del self._tasks[dataset]
            yield task
