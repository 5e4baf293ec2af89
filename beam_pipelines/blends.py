"""Writing blended faces with a teacher's targets. Every worker must see the dataset's folder."""

import functools
import pickle
import sys
from collections.abc import Sequence

import apache_beam as beam

from beam_pipelines.runners import count, finish, last_line, pipeline_options
from hybrid_tf.data.blend_records import BlendRecords, Shard
from hybrid_tf.errors import HybridTFError
from hybrid_tf.runtime import standard_error_to


def write_blends(records: BlendRecords, shards: Sequence[Shard], flags: Sequence[str] = ()) -> None:
    """A shard appears whole or not at all, so a job that was stopped loses little."""
    records.planned()
    if len(shards) == 1 and not flags:  # Starting the workers would take longer.
        records.write(shards[0])
        return
    pipeline = beam.Pipeline(options=pipeline_options(flags))
    pipeline | beam.Create(shards) | beam.Map(_write, pickle.dumps(records))
    log, faces = records.folder / "beam.log", sum(shard.faces for shard in shards)
    print(
        f"Blending {faces:,} faces for {records.teacher.name} to label, in {records.folder}", file=sys.stderr
    )
    try:
        with standard_error_to(log):
            finish(pipeline, len(shards))
    except RuntimeError as error:
        raise HybridTFError(
            f"{records.folder}: blending faces failed ({last_line(error)}); see {log}"
        ) from None


# Once for each worker, because this reads the teacher.
_unpickled = functools.lru_cache(maxsize=1)(pickle.loads)


def _write(shard: Shard, records: bytes) -> None:
    _unpickled(records).write(shard)
    count("written")
