"""Running a job that turns each of its inputs into a result or a dead letter."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines.files import is_local, matching
from beam_pipelines.local_workers import prepare_local_workers
from beam_pipelines.staging import remove_staged, source_of, stage
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import REJECTS_FILE, Reject
from hybrid_tf.people.tables import csv_line
from hybrid_tf.storage import make_private
from hybrid_tf.threads import usable_cores

# Each worker loads TensorFlow, and beyond this many the runner itself is the limit.
_MAX_WORKERS = 8
_NAMESPACE = "hybrid_tf"


def pipeline_options(flags: Sequence[str] = ()) -> PipelineOptions:
    """Without a --runner, one process a core. Beam's own default, Prism, would have to be downloaded."""
    prepare_local_workers()
    local = [
        "--runner=FnApiRunner",
        "--direct_running_mode=multi_processing",
        f"--direct_num_workers={min(usable_cores(), _MAX_WORKERS)}",
    ]
    return PipelineOptions([*([] if any(flag.startswith("--runner") for flag in flags) else local), *flags])


def count(name: str) -> None:
    beam.metrics.Metrics.counter(_NAMESPACE, name).inc()


class Job(NamedTuple):
    """`work` turns `inputs` into `size` results or Rejects, and `sink` writes the results.

    `files` are put in the staging folder first, by name.
    """

    inputs: Sequence[Any]
    work: beam.PTransform
    size: int
    sink: beam.PTransform
    files: Mapping[str, bytes] = {}

    def add_to(
        self, pipeline: beam.Pipeline, output: str, rejected: Sequence[Reject] = (), private: bool = True
    ) -> None:
        """The dead letters go into `output`, with those `rejected` beforehand. Faces must be `private`."""
        if matching(FileSystems.join(output, "*")):
            raise HybridTFError(f"{output}: not empty; choose another --output, so that no results mix")
        if private and is_local(output):
            Path(output).mkdir(parents=True, exist_ok=True)
            make_private(Path(output))
        stage(output, self.files)
        name = f"Into {FileSystems.split(output)[1]}"
        pipeline | name >> beam.ptransform_fn(lambda start: self._expand(start, output, rejected))()

    def _expand(self, pipeline: beam.Pipeline, output: str, rejected: Sequence[Reject]) -> beam.PCollection:
        inputs = pipeline | "Inputs" >> source_of(self.inputs, output)
        results, rejects = inputs | "Work" >> self.work | beam.Partition(_counted_outcome, 2)
        results | "Write" >> self.sink
        earlier = pipeline | "Rejected" >> beam.Create([csv_line(reject) for reject in rejected])
        path, header = FileSystems.join(output, REJECTS_FILE), csv_line(Reject._fields)
        return (
            (rejects | beam.Map(csv_line), earlier)
            | beam.Flatten()
            | "Write rejects" >> beam.io.WriteToText(path, shard_name_template="", header=header)
        )

    def run(
        self, pipeline: beam.Pipeline, output: str, rejected: Sequence[Reject] = (), private: bool = True
    ) -> dict[str, int]:
        self.add_to(pipeline, output, rejected, private)
        counters = finish(pipeline, self.size)
        remove_staged(output)
        if private and is_local(output):
            # Workers in containers own their files. The folder still keeps others out.
            with suppress(PermissionError):
                make_private(Path(output))
        return counters


def finish(pipeline: beam.Pipeline, size: int) -> dict[str, int]:
    """Runs jobs that have `size` inputs in all, and returns their counters."""
    try:
        result = pipeline.run()
        state = result.wait_until_finish()
    except Exception as error:  # Each runner has exceptions of its own.
        raise RuntimeError(str(error)) from error
    if state != beam.runners.runner.PipelineState.DONE:
        raise RuntimeError(f"its state is {state}")
    counters: Counter[str] = Counter()
    for counter in result.metrics().query(beam.metrics.MetricsFilter().with_namespace(_NAMESPACE))[
        "counters"
    ]:
        counters[counter.key.metric.name] += counter.result
    # Some runners report no counters.
    if counters and (done := counters["written"] + counters["rejected"]) < size:
        raise RuntimeError(f"the runner lost {size - done} of {size} inputs")
    return dict(sorted(counters.items()))


def _counted_outcome(outcome: object, _: int) -> int:
    is_reject = isinstance(outcome, Reject)
    count("rejected" if is_reject else "written")
    return int(is_reject)


def last_line(error: Exception) -> str:
    """A runner wraps the cause in its workers' tracebacks."""
    return str(error).strip().rpartition("\n")[2]


def dead_letters(output: str) -> list[Reject]:
    with FileSystems.open(FileSystems.join(output, REJECTS_FILE)) as file:
        _, *rows = csv.reader(io.StringIO(file.read().decode()))
    return [Reject(*row) for row in rows]
