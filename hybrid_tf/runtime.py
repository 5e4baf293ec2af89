"""Starting TensorFlow in our own commands and workers. The library itself changes no such setting."""

import ctypes
import gc
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hybrid_tf.errors import require_extra
from hybrid_tf.threads import usable_cores

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_THREAD_HEAP_BYTES = 64 << 20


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
    require_extra("tensorflow", "tensorflow", "keras", "sklearn", "tf2onnx")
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
    # Some GPUs would round products to ten bits, and the RBMs then learn other features than are served.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    with suppress(RuntimeError):  # Once TensorFlow has run an operation, its threads stay as they are.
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
