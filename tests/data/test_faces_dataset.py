import shutil

import numpy as np
import pytest

from hybrid_tf import HybridTFError, ModelError, faces_dataset
from hybrid_tf.data import blend_records
from hybrid_tf.data.blends import BlendPlan
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.data.teacher import Teacher
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from tests.support import IN_MEMORY


@pytest.fixture
def data(own_data, tmp_path):
    return shutil.copytree(own_data, tmp_path / "data", ignore=shutil.ignore_patterns("blends-*"))


def test_labelled_batches_have_four_photos_of_each_person(own_data):
    [(faces, people), _] = faces_dataset(own_data, "convnet", 35, 16).as_numpy_iterator()
    assert faces["face"].shape == (16, *CANVAS_SHAPE) and len(set(people.ravel())) > 1
    assert (people.reshape(4, 4) == people[::4]).all()


def test_blends_are_written_once_and_bear_their_teachers_embedding(data, monkeypatch):
    monkeypatch.setattr(blend_records, "_FACES_PER_SHARD", 16)
    teacher = Teacher("bundled")

    def shards():
        return {x.name: (x.stat().st_mtime_ns, x.read_bytes()) for x in data.glob("**/blends-1/*/*.tfrecord")}

    dataset = faces_dataset(data, "convnet", 32, 32, teacher, beam_options=IN_MEMORY)
    [(faces, targets)], [(later, _)] = (dataset.as_numpy_iterator() for _ in range(2))
    cosines = teacher(FaceSplit(np.arange(32), faces["face"], faces["landmarks"])) @ targets.T
    assert np.median(np.diag(cosines)) > 0.93 and np.mean(cosines.argmax(axis=1) == np.arange(32)) > 0.7
    assert not np.array_equal(faces["face"], later["face"])

    first, path = shards(), next(data.glob("**/00001-16.tfrecord"))
    assert len(first) == 2 and not path.stat().st_mode & 0o077
    path.unlink()
    faces_dataset(data, "convnet", 32, 32, teacher)
    again = shards()
    assert again["00000-16.tfrecord"] == first["00000-16.tfrecord"]
    assert len(again[path.name][1]) == len(first[path.name][1])


def test_a_blend_mixes_other_people_who_are_near_and_favours_dense_kinds():
    rng = np.random.default_rng(0)
    points = np.repeat(np.eye(2, 16), 100, axis=0) + rng.normal(size=(200, 16)) * np.repeat(
        [[0.05], [0.2]], 100, 0
    )
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    people = np.arange(200) // 2
    plan = BlendPlan.of(FaceSplit(people, np.empty((200, 0)), np.full((200, 5, 2), 80.0)), points)
    assert (people[plan.neighbours] != people[:, None]).all()
    assert np.mean(plan.neighbours // 100 == np.arange(200)[:, None] // 100) > 0.99
    assert plan.chances[:100].sum() > 1.5 * plan.chances[100:].sum()


def test_bad_arguments_name_their_cause(own_data, tmp_path):
    with pytest.raises(HybridTFError, match="enough faces for one batch"):
        faces_dataset(own_data, "convnet", 8, 16)
    with pytest.raises(HybridTFError, match="no split 'train'"):
        faces_dataset(own_data, "train", 16, 16)
    with pytest.raises(ModelError, match=r"nothing\.onnx"):
        faces_dataset(own_data, "convnet", 16, 16, teacher=tmp_path / "nothing.onnx")
