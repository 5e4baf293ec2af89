"""Running a Beam job on this machine."""

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import worker_handlers

from hybrid_tf.runtime import usable_cores

# Each worker loads TensorFlow, and beyond this many the runner itself is the limit.
_MOST_WORKERS = 8


def local_options() -> PipelineOptions:
    """One process a core. Beam's own default, Prism, would have to be downloaded first."""
    # The runner's timed flush races with its own writes, and then drops elements without a word.
    # No option turns it off.
    worker_handlers.DATA_BUFFER_TIME_LIMIT_MS = 0
    return PipelineOptions(
        [],
        runner="FnApiRunner",
        direct_running_mode="multi_processing",
        direct_num_workers=min(usable_cores(), _MOST_WORKERS),
    )
