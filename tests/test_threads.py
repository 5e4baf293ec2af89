import contextlib
import sys
import threading
import time

import pytest

from hybrid_tf.threads import map_in_threads
from tests.support import run

# The caller fails while it still holds the call, and while a thread is at work.
FAILING_CALLER = """
import atexit, threading, time
atexit.register(lambda: print(threading.active_count()))
from hybrid_tf.threads import map_in_threads
results = map_in_threads(time.sleep, [0, 0.3, 0.3])
next(results)
raise OSError
"""


@pytest.mark.parametrize("end", ["exhausted", "closed", "failed"])
def test_no_thread_outlives_a_call(end):
    before = set(threading.enumerate())
    results = map_in_threads(time.sleep, [0, "no time" if end == "failed" else 0, 0.1, 0.1])
    next(results)
    with contextlib.suppress(TypeError):
        results.close() if end == "closed" else list(results)
    assert set(threading.enumerate()) <= before


def test_no_thread_is_at_work_when_a_failed_program_exits():
    assert run(sys.executable, "-c", FAILING_CALLER, expect=1).stdout == "1\n"
