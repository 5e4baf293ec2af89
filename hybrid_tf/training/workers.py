"""One process a core, for stage 1 on a CPU: small networks train faster side by side than threaded.

This module must not import TensorFlow: a worker has to set its threads first.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any, Protocol, TypeVar

from hybrid_tf.errors import HybridTFError
from hybrid_tf.runtime import keep_thread_heaps, start_tensorflow

_pairs_done: Any = None


class Task(Protocol):
    @property
    def is_ready(self) -> bool:
        """Whether the tasks that this one builds on are finished."""

    def train(self, advance: Callable[[int], None]) -> None: ...


TaskT = TypeVar("TaskT", bound=Task)


def train_side_by_side(
    tasks: Sequence[TaskT], workers: int, advance: Callable[[int], None]
) -> Iterator[TaskT]:
    """Yields each task once it is trained."""
    context = multiprocessing.get_context("spawn")
    pairs_done, reported = context.Value("q", 0), 0
    waiting = list(tasks)
    running: dict[futures.Future[None], TaskT] = {}
    with futures.ProcessPoolExecutor(workers, context, _start_worker, (pairs_done,)) as pool:
        while waiting or running:
            while len(running) < workers and (
                task := next((task for task in waiting if task.is_ready), None)
            ):
                waiting.remove(task)
                running[pool.submit(_train, task)] = task
            finished, _ = futures.wait(running, timeout=1, return_when=futures.FIRST_COMPLETED)
            total = pairs_done.get_obj().value  # Without the lock, which a killed worker may hold.
            advance(total - reported)
            reported = total
            for future in finished:
                try:
                    future.result()
                except futures.BrokenExecutor:
                    raise HybridTFError(
                        "a training process was killed, perhaps for lack of memory; "
                        "run the same command to resume"
                    ) from None
                yield running.pop(future)


def _start_worker(pairs_done: Any) -> None:
    global _pairs_done
    _pairs_done = pairs_done
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    keep_thread_heaps()
    start_tensorflow(threads=1)


def _exit_with_parent() -> None:
    # An orphan would go on writing into a run that the user has already resumed.
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _train(task: Task) -> None:
    task.train(_count)


def _count(pairs: int) -> None:
    with _pairs_done.get_lock():
        _pairs_done.value += pairs
