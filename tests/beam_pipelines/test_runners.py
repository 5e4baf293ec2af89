import inspect
import json
import os
import sys

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import worker_handlers

from beam_pipelines import staging
from beam_pipelines.runners import Job, finish, pipeline_options
from hybrid_tf.people.collection import LabelledPhoto

ONE_WORKER = ["--direct_num_workers=1"]


def python_at(path, script, monkeypatch):
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(path))


def test_workers_start_from_a_path_with_a_space_and_share_a_gpu(tmp_path, monkeypatch):
    python_at(tmp_path / "My Env/python", f'exec "{sys.executable}" "$@"', monkeypatch)
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH", raising=False)
    pipeline = beam.Pipeline(options=pipeline_options(ONE_WORKER))
    settings = beam.Create(["TF_FORCE_GPU_ALLOW_GROWTH"]) | beam.Map(os.getenv)
    pipeline | settings | beam.io.WriteToText(str(tmp_path / "seen"), shard_name_template="")
    finish(pipeline, 0)
    assert (tmp_path / "seen").read_text() == "true\n"


@pytest.mark.parametrize("when", ["at the start", "at work"])
def test_a_worker_that_dies_is_an_error(when, tmp_path, monkeypatch):
    if when == "at the start":
        python_at(tmp_path / "env/python", "exit 3", monkeypatch)
    pipeline = beam.Pipeline(options=pipeline_options(ONE_WORKER))
    pipeline | beam.Create([3]) | beam.Map(lambda code: os._exit(code))
    with pytest.raises(RuntimeError, match=r"could not start, or was killed.* return code 3"):
        finish(pipeline, 1)


def test_beam_still_reads_the_setting_that_we_turn_off():
    pipeline_options()
    assert worker_handlers.DATA_BUFFER_TIME_LIMIT_MS == 0
    assert "DATA_BUFFER_TIME_LIMIT_MS" in inspect.getsource(worker_handlers.GrpcServer)


def test_any_runners_failure_becomes_one_kind_of_error():
    class Failing(beam.runners.PipelineRunner):
        def run_pipeline(self, pipeline, options):
            raise Exception("Dataflow pipeline failed. State: FAILED")

    with pytest.raises(RuntimeError, match="State: FAILED"):
        finish(beam.Pipeline(Failing()), 0)


def test_a_long_list_stays_out_of_the_graph_and_is_all_done(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_INPUTS_PER_FILE", 1_000)
    photos = [LabelledPhoto(f"/photos/{n:060}.jpg", f"{n}.jpg", str(n)) for n in range(5_000)]
    job = Job(
        photos, beam.Map(lambda photo: photo.person), len(photos), beam.io.WriteToText(str(tmp_path / "b/n"))
    )
    job.add_to(
        pipeline := beam.Pipeline(options=pipeline_options(["--runner=FnApiRunner"])), str(tmp_path / "a")
    )
    assert pipeline.to_runner_api().ByteSize() < len(json.dumps([photo.path for photo in photos])) / 3
    job.run(beam.Pipeline(options=pipeline_options(["--runner=FnApiRunner"])), str(tmp_path / "b"))
    written = [int(line) for path in tmp_path.glob("b/n-*") for line in path.read_text().split()]
    assert sorted(written) == list(range(5_000)) and not (tmp_path / "b/staged").exists()
