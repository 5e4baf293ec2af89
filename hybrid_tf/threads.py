"""Using every core, for work that releases Python's lock. No thread outlives a call, so forking is safe."""

import atexit
import functools
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import joblib

# How many results may wait for each core.
_LOOKAHEAD = 4
# What stops each call that has not ended.
_unfinished: set[Callable[[], None]] = set()


@atexit.register
def _stop_unfinished() -> None:
    """A caller that fails leaves its call open, and a thread in native code at the exit aborts Python."""
    for stop in list(_unfinished):
        stop()


@functools.cache
def usable_cores() -> int:
    return joblib.cpu_count()


def map_in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `map`. `items` is read in the caller's thread, a few ahead of the results.

    It is no ThreadPoolExecutor, which would refuse a user's threads once the main one has ended.
    """
    jobs: SimpleQueue[tuple[Future[Any], Any] | None] = SimpleQueue()
    waiting, threads, items = deque[Future[Any]](), list[threading.Thread](), iter(items)

    def work() -> None:
        while job := jobs.get():
            outcome, item = job
            try:
                if outcome.set_running_or_notify_cancel():
                    outcome.set_result(function(item))
            except BaseException as error:
                outcome.set_exception(error)

    def stop() -> None:
        for outcome in list(waiting):
            outcome.cancel()
        for _ in threads:
            jobs.put(None)
        # The garbage collector may end the call in one of its own threads, which cannot wait for itself.
        if threading.current_thread() not in threads:
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            _unfinished.discard(stop)

    _unfinished.add(stop)
    try:
        while True:
            for item in itertools.islice(items, _LOOKAHEAD * usable_cores() - len(waiting)):
                waiting.append(Future())
                jobs.put((waiting[-1], item))
                if len(threads) < usable_cores():
                    threads.append(threading.Thread(target=work, daemon=True))
                    threads[-1].start()
            if not waiting:
                return
            yield waiting.popleft().result()
    finally:
        stop()
