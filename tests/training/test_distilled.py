"""`hybrid-tf train` with a teacher."""

import json
from dataclasses import replace

import pytest

from hybrid_tf import Hybrid, HybridTFError, Verifier
from hybrid_tf.recipes.files import BUILT_IN, read_recipe
from hybrid_tf.training import train
from tests import onnx_graphs
from tests.recipes import TINY_DISTILLED, recipe_file
from tests.support import in_this_process


def test_by_default_a_few_people_give_a_useful_model_and_a_stopped_run_resumes(
    own_data, own_people, tmp_path, monkeypatch
):
    short = replace(TINY_DISTILLED, encoder=read_recipe("distilled").encoder)
    monkeypatch.setitem(BUILT_IN, "distilled", recipe_file(short, tmp_path, "distilled"))
    command = "train", own_data, "--output", tmp_path / "run"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(train, "start", lambda *_: 1 / 0)
        in_this_process(*command)
    trained = (tmp_path / "run/encoder.npz").stat().st_mtime_ns
    with pytest.raises(HybridTFError, match=r"different settings \(teacher\)"):
        in_this_process(*command, "--teacher", "dlib_resnet")
    model = in_this_process(*command).stdout.strip()
    assert (tmp_path / "run/encoder.npz").stat().st_mtime_ns == trained

    result = json.loads(in_this_process("evaluate", own_people, "--model", model, "--json").stdout)
    assert result["auc"] > 0.97 and result["accuracy"] > 0.85 and result["people_left_out"] == 16
    info = Verifier.load(model).info
    assert info.teacher == "lfw_distilled" and set(Verifier.load().info.seen) < set(info.seen)


@pytest.mark.slow
def test_an_onnx_file_teaches_and_is_not_in_the_model(own_data, dlib_weights, tmp_path):
    teacher = onnx_graphs.dlib_resnet(dlib_weights).save(tmp_path / "net.onnx")
    options = "--teacher", teacher, "--recipe", recipe_file(TINY_DISTILLED, tmp_path)
    model = Hybrid.from_preset(
        in_this_process("train", own_data, "--output", tmp_path / "run", *options).stdout[:-1]
    )
    assert "net" in model.info.teacher and model.count_params() < 500_000
    assert any(each.overlap_unchecked for each in model.info.seen)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--teacher", "bundled", "--from", "bundled"), "goes with none of"),
        (("--teacher", "bundled", "--recipe", "smoke"), "needs the recipe distilled or convnet-rbm"),
        (("--teacher", "no/such/model"), "no/such/model"),
    ],
)
def test_a_teacher_that_cannot_serve_is_refused_before_a_run_starts(options, cause, own_data, tmp_path):
    with pytest.raises(HybridTFError, match=cause):
        in_this_process("train", own_data, "--output", tmp_path / "run", *options)
    assert not (tmp_path / "run").exists()
