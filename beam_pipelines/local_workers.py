"""Mending Beam's local runner. This leans on its internals, which is why setup.py bounds Beam's version."""

import os
import platform
import shlex
import sys
import threading

from apache_beam.portability import python_urns
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability import local_job_service
from apache_beam.runners.portability.fn_api_runner import worker_handlers


def prepare_local_workers() -> None:
    # The runner's timed flush races with its own writes, and then drops elements without a word.
    # No option turns it off. Deleting it first fails loudly if Beam renames it.
    del worker_handlers.DATA_BUFFER_TIME_LIMIT_MS
    worker_handlers.DATA_BUFFER_TIME_LIMIT_MS = 0
    worker_handlers.WorkerHandler.register_environment(python_urns.SUBPROCESS_SDK, bytes)(_WatchedWorker)
    # The workers inherit these. An operation split among threads rounds differently on some processors,
    # and each TensorFlow would otherwise take all of a GPU's memory.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def quoted_for_the_shell(path: str) -> str:
    """cmd.exe knows no single quotes, and no path on Windows holds a double one."""
    return f'"{path}"' if platform.system() == "Windows" else shlex.quote(path)


class _WatchedWorker(worker_handlers.SubprocessSdkWorkerHandler):
    """Beam gives Python's path to a shell unquoted, and waits for ever on a worker that has died."""

    def start_worker(self) -> None:
        command = self._worker_command_line.decode()
        if command.startswith(f"{sys.executable} "):
            command = quoted_for_the_shell(sys.executable) + command.removeprefix(sys.executable)
        worker = local_job_service.SubprocessSdkWorker(
            command.encode(), self.control_address, self.provision_info, self.worker_id
        )
        self._is_over = threading.Event()
        self.worker_thread = threading.Thread(target=self._watch, args=(worker,))
        self.worker_thread.start()

    def _watch(self, worker: local_job_service.SubprocessSdkWorker) -> None:
        cause = "it exited"
        try:
            worker.run()
        except (RuntimeError, OSError) as error:
            cause = str(error)
        message = f"a worker could not start, or was killed, perhaps for lack of memory: {cause}"
        while not self._is_over.wait(0.1):
            for number, request in list(self.control_conn._futures_by_id.items()):
                request.set(beam_fn_api_pb2.InstructionResponse(instruction_id=number, error=message))

    def stop_worker(self) -> None:
        self._is_over.set()
        self.worker_thread.join()
