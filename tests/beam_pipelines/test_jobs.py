"""The three jobs, on each runner that runs here and on another file system."""

import csv
import json
import shutil
import subprocess
import sys
import time

import apache_beam as beam
import pytest
import tensorflow as tf
from apache_beam.io.localfilesystem import LocalFileSystem

from beam_pipelines import score
from beam_pipelines.align import align_job
from beam_pipelines.inputs import read_labelled_pairs, read_pairs, read_photos
from beam_pipelines.region_pairs import region_pairs_job
from beam_pipelines.runners import dead_letters, finish, pipeline_options
from beam_pipelines.score import score_job
from hybrid_tf import HybridTFError, Verifier
from hybrid_tf.data import records
from tests.support import IN_MEMORY, in_this_process

PAIRS = [
    "collins.png,collins_altered.jpg,1",
    "collins.png,hopper.jpg,0",
    "wall.png,hopper.jpg,0",
    "hopper.jpg,,1",
]
PHOTOS = ["collins.png,c", "collins_altered.jpg,c", "hopper.jpg,h", "wall.png,w", "gone.jpg,g"]


class BucketFileSystem(LocalFileSystem):
    """The local disk under addresses that nothing but Beam can open."""

    @classmethod
    def scheme(cls):
        return "bucket"

    def match(self, patterns, limits=None):
        results = LocalFileSystem(None).match(list(map(local, patterns)), limits)
        for file in (file for result in results for file in result.metadata_list):
            file.path = f"bucket://{file.path}"
        return results

    def _path_open(self, path, *rest):
        if path.endswith("gone.jpg"):  # As Google's client fails: with no OSError.
            raise type("NotFound", (Exception,), {"code": 404})()
        return super()._path_open(local(path), *rest)

    def create(self, path, *rest):
        return LocalFileSystem(None).create(local(path), *rest)

    def exists(self, path):
        return super().exists(local(path))

    def mkdirs(self, path):
        super().mkdirs(local(path))

    def rename(self, sources, destinations):
        super().rename(list(map(local, sources)), list(map(local, destinations)))

    def delete(self, paths):
        LocalFileSystem(None).delete(list(map(local, paths)))

    def split(self, path):
        return path.rpartition("/")[::2]


def local(address):
    return address.removeprefix("bucket://")


@pytest.fixture(scope="module")
def inputs(portraits, tiny_model, tmp_path_factory):
    folder = shutil.copytree(portraits, tmp_path_factory.mktemp("jobs") / "inputs")
    (folder / "pairs.csv").write_text("\n".join(PAIRS))
    (folder / "photos.csv").write_text("\n".join(PHOTOS))
    tiny_model.save_to_preset(folder / "model")
    return folder


def run_jobs(inputs, output, flags):
    """As one pipeline, so that the workers start once."""
    (labelled, rejected, _), pairs = (
        read_labelled_pairs(str(inputs / "pairs.csv"), None),
        read_pairs(str(inputs / "pairs.csv"), None)[0],
    )
    pipeline = beam.Pipeline(options=pipeline_options(flags))
    faces, regions, scores = (str(output / name) for name in ("faces", "regions", "scores"))
    align_job(read_photos(str(inputs / "photos.csv"), None).photos, faces).add_to(pipeline, faces)
    region_pairs_job(labelled, regions).add_to(pipeline, regions, rejected)
    score_job(pairs, scores, str(inputs / "model"), 0.5).add_to(pipeline, scores, rejected)
    assert [(output / name).stat().st_mode & 0o077 for name in ("faces", "regions")] == [0, 0]
    return finish(pipeline, 11)


def examples(folder):
    """Parsed, because a map's fields are serialised in any order."""
    stored = tf.data.TFRecordDataset(list(map(str, folder.glob("*.tfrecord")))).as_numpy_iterator()
    return sorted(tf.train.Example.FromString(each).SerializeToString(deterministic=True) for each in stored)


def score_rows(folder):
    tables = (csv.DictReader(path.read_text().splitlines()) for path in folder.glob("scores-*.csv"))
    return sorted(
        (int(row["index"]), row["a"], row["b"], float(row["probability"]))
        for table in tables
        for row in table
    )


@pytest.fixture
def job_service(tmp_path):
    port = tmp_path / "port"
    module = "apache_beam.runners.portability.local_job_service_main"
    with subprocess.Popen([sys.executable, "-m", module, "--port_file", port]) as process:
        while not (port.exists() and port.read_text()):
            assert process.poll() is None
            time.sleep(0.1)
        yield f"localhost:{port.read_text().strip()}"
        process.terminate()


def test_the_multi_process_and_portable_runners_write_the_same_records(inputs, job_service, tmp_path):
    ours, theirs = tmp_path / "multi_process", tmp_path / "portable"
    counters = run_jobs(inputs, ours, ["--direct_num_workers=2"])
    flags = ["--runner=PortableRunner", f"--job_endpoint={job_service}", "--environment_type=LOOPBACK"]
    for each in (counters, run_jobs(inputs, theirs, flags)):
        assert (each["written"], each["rejected"], each["photos_aligned"]) == (7, 4, 9)
        assert each["models_loaded"] <= 2
    for name, count in (("faces", 3), ("regions", 2)):
        assert examples(ours / name) == examples(theirs / name) and len(examples(ours / name)) == count
    assert score_rows(ours / "scores") == [
        pytest.approx(row, abs=1e-5) for row in score_rows(theirs / "scores")
    ]
    for name in ("faces", "regions", "scores"):
        assert sorted(dead_letters(str(ours / name))) == sorted(dead_letters(str(theirs / name)))
    assert sorted(reject.name for reject in dead_letters(str(ours / "regions"))) == ["pair 2", "pair 3"]
    pairs = map(records.region_pair_features().deserialize_example, examples(ours / "regions"))
    assert {int(pair["index"]): bool(pair["same"]) for pair in pairs} == {0: True, 1: False}


@pytest.mark.parametrize("model_scheme", ["bucket://", ""])
def test_scoring_on_another_file_system_loads_the_model_once(inputs, model_scheme, tmp_path, monkeypatch):
    loaded, load = [], score.load_verifier
    monkeypatch.setattr(score, "load_verifier", lambda address: loaded.append(address) or load(address))
    (inputs / "many.csv").write_text("\n".join(PAIRS[:2] * 20))
    where = ("--output", f"bucket://{tmp_path}/out", "--model", f"{model_scheme}{inputs}/model")
    counters = json.loads(
        in_this_process("beam", "score", f"bucket://{inputs}/many.csv", *where, "--", *IN_MEMORY).stdout
    )
    assert loaded[-1].startswith("bucket://") and not list(tmp_path.glob("out/staged/*"))
    assert counters.pop("model") and counters == {"models_loaded": 1, "photos_aligned": 3, "written": 40}
    verifier, rows = Verifier.load(inputs / "model"), score_rows(tmp_path / "out")
    assert [row[0] for row in rows] == list(range(40))
    for _, a, b, probability in rows[:2]:
        assert probability == pytest.approx(verifier.verify(inputs / a, inputs / b).probability, abs=1e-4)


@pytest.mark.parametrize(("job", "table"), [("align", "photos.csv"), ("region-pairs", "pairs.csv")])
def test_a_job_fails_above_its_share_of_dead_letters_and_mixes_no_results(inputs, tmp_path, job, table):
    command = (
        "beam",
        job,
        f"bucket://{inputs}/{table}",
        "--output",
        f"bucket://{tmp_path}/out",
        "--",
        *IN_MEMORY,
    )
    with pytest.raises(HybridTFError, match=r"rejects.csv: 2 of \d cannot be used"):
        in_this_process(*command)
    assert examples(tmp_path / "out")
    with pytest.raises(HybridTFError, match="not empty"):
        in_this_process(*command)


def test_region_pairs_takes_the_chosen_label_and_writes_private_files(inputs, tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b,glasses,same_person\nhopper.jpg,hopper.jpg,0,1")
    assert len(read_pairs(str(tmp_path / "pairs.csv"), None)[0]) == 1
    command = ("beam", "region-pairs", tmp_path / "pairs.csv", "--root", inputs, "--output", tmp_path / "out")
    with pytest.raises(HybridTFError, match="choose with --label"):
        in_this_process(*command)
    printed = json.loads(in_this_process(*command, "--label", "same_person", "--", *IN_MEMORY).stdout)
    assert (printed["label_column"], printed["pairs_same"]) == ("same_person", 1)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "out").iterdir()} == {0o600}
