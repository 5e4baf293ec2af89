"""Process-wide settings for our own commands and workers. The library itself changes none."""

import ctypes
import gc
import itertools
import logging
import os
import platform
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib

from hybrid_tf.errors import HybridTFError

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_THREAD_HEAP_BYTES = 64 << 20
_tensorflow_process: int | None = None


def claim_tensorflow() -> None:
    """Call it before TensorFlow computes. It raises in a forked process, where that would hang."""
    global _tensorflow_process
    _tensorflow_process = _tensorflow_process or os.getpid()
    if _tensorflow_process != os.getpid():
        raise HybridTFError(
            "this process was forked after a model was loaded, and TensorFlow does not survive a fork; "
            'start workers with multiprocessing.get_context("spawn"), or load the model only in them '
            "(for gunicorn, leave out --preload)"
        )


def usable_cores() -> int:
    return joblib.cpu_count()


def map_in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `map`, on every core, for work that releases Python's lock. Few results wait in memory."""
    items = iter(items)
    with ThreadPoolExecutor(cores := usable_cores()) as threads:
        while some := list(itertools.islice(items, 8 * cores)):
            yield from threads.map(function, some)


def side_by_side(first: Callable[[], Any], second: Callable[[], Any]) -> tuple[Any, Any]:
    """Calls both at once. Where both fail, the first one's error is raised."""
    outcome: Future[Any] = Future()

    def call_second() -> None:
        try:
            outcome.set_result(second())
        except BaseException as error:
            outcome.set_exception(error)

    # Not a pool, which would refuse a user's threads once the main one has ended.
    (thread := threading.Thread(target=call_second)).start()
    try:
        return first(), outcome.result()
    finally:
        thread.join()


def keep_freed_memory() -> None:
    """Otherwise glibc maps and unmaps every activation of every step."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def keep_thread_heaps() -> None:
    """For a process that only trains: glibc unmaps a thread's empty heaps, whatever the trim threshold."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TOP_PAD, _THREAD_HEAP_BYTES)


def start_tensorflow(threads: int | None = None, threads_per_operation: int = 1) -> None:
    """Imports TensorFlow without its start-up messages, tuned for many small CPU operations.

    Those run faster side by side, on `threads` or else every core, than each split among the cores.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AMD, where it is faster too.
    keep_freed_memory()
    # Some messages are printed before TensorFlow reads its own log level.
    with standard_error_to(Path(os.devnull)), _without_collecting():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel("ERROR")
    logging.getLogger().setLevel("ERROR")  # TFDS and Beam warn of their own internals.
    tf.config.threading.set_intra_op_parallelism_threads(threads_per_operation)
    tf.config.threading.set_inter_op_parallelism_threads(threads or usable_cores())


@contextmanager
def _without_collecting() -> Iterator[None]:
    """For imports: they make many lasting objects, which the collector would walk again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def without_tracing() -> Iterator[None]:
    """For graphs that run once or twice: tracing and optimising one costs more than running it."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(False)


@contextmanager
def standard_error_to(path: Path) -> Iterator[None]:
    """Redirects the file descriptor, which also catches native code and child processes."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with path.open("ab") as file:
            os.dup2(file.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)
