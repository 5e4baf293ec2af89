"""Running a measurement in fresh processes, so that no contender inherits another's settings or memory."""

import contextlib
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

COMMAND = Path(sys.executable).with_name("hybrid-tf")
_SAMPLING_SECONDS = 0.05


@dataclass(frozen=True)
class Measured:
    """`peak_bytes` is the most resident memory that the processes held together."""

    value: float
    peak_bytes: int


def in_processes(count: int, function: Callable[..., float], *arguments: Any) -> Measured:
    """Runs `function` in `count` processes at once, and sums what they return."""
    with futures.ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        running = [pool.submit(function, *arguments) for _ in range(count)]
        peak = _peak_while(lambda: bool(futures.wait(running, _SAMPLING_SECONDS).not_done))
        return Measured(sum(future.result() for future in running), peak)


def command_seconds(*command: Any) -> Measured:
    """The wall time of a command, which must exit with 0."""
    start = time.perf_counter()
    with futures.ThreadPoolExecutor(1) as pool:
        running = pool.submit(subprocess.run, command, capture_output=True, check=True)
        peak = _peak_while(lambda: bool(futures.wait([running], _SAMPLING_SECONDS).not_done))
        running.result()
    return Measured(time.perf_counter() - start, peak)


@contextlib.contextmanager
def server(*options: Any) -> Iterator[tuple[str, psutil.Process]]:
    """The address and the process of `hybrid-tf serve`, once it is ready."""
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0", *options], stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip(), psutil.Process(process.pid)
        finally:
            process.terminate()


def _peak_while(is_running: Callable[[], bool]) -> int:
    peak = 0
    while is_running():
        with contextlib.suppress(psutil.NoSuchProcess):
            children = psutil.Process().children(recursive=True)
            peak = max(peak, sum(child.memory_info().rss for child in children))
    return peak
