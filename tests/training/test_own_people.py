"""Training from folders: adapting a model, and sharing a run."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import Hybrid, HybridTFError
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.presets.calibration import Rescaling
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.seen import Seen
from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.storage import locked
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.run import Run
from hybrid_tf.training.train import train, train_part
from tests.recipes import STEPS, TINY_FAST, recipe_file
from tests.support import in_this_process, with_info


def test_adapting_starts_from_the_parent_and_keeps_whom_it_saw(own_data, own_people, tiny_model, tmp_path):
    still = replace(STEPS, learning_rate=1e-6)
    schedules = replace(TINY_FAST, convnet=still, rbm=still, joint=still)
    nameless = Seen.of("celeba", ["1"], ["0" * 64])
    with_info(tiny_model, seen=(nameless,)).save_to_preset(tmp_path / "parent")
    command = (
        "train",
        own_data,
        "--output",
        tmp_path / "run",
        "--recipe",
        recipe_file(schedules, tmp_path),
        "--from",
    )
    model = Hybrid.from_preset(tmp_path / in_this_process(*command, tmp_path / "parent").stdout.strip())

    assert model.info.architecture == tiny_model.info.architecture
    assert model.info.seen[0] == nameless and len(model.info.seen[1].people) == 16
    # Twenty people set nobody aside, and the model still offers its parent's rates.
    for far in (0.1, 0.01, 0.001):
        assert model.info.threshold_at(far) >= tiny_model.info.threshold_at(far)
    assert not (tmp_path / "run/crops").exists()
    inherited = tiny_model.stored_weights()
    for name, weight in model.stored_weights().items():
        refitted = name.endswith(("identity/mean", "identity/kernel", "features/mean", "features/scale"))
        assert np.allclose(weight, inherited[name], atol=2e-5, rtol=2e-3) != refitted, name
    with pytest.raises(HybridTFError, match=r"different settings .*parent"):
        in_this_process(*command, "bundled")

    evaluate = ("evaluate", own_people, "--model", tmp_path / "run/model", "--most-pairs", 16)
    result = json.loads(in_this_process(*evaluate, "--json").stdout)
    assert [result[key] for key in ("pairs", "people", "people_left_out", "seen")] == [16, 4, 16, 0]
    parent = (*evaluate, "--json", "--model", tmp_path / "parent", "--unseen-by", tmp_path / "run/model")
    assert json.loads(in_this_process(*parent).stdout)["people_left_out"] == 16
    words = in_this_process(*evaluate, "--allow-seen").stdout
    assert "no test score" in words and "overlap unchecked" in words


def test_an_exclusion_list_lifts_celebas_mark():
    assert not Seen.of("celeba", [], [], others_excluded=True).overlap_unchecked
    assert not Seen.of("folders", [], []).overlap_unchecked


def test_parts_train_the_networks_of_one_machine_and_never_the_same_files(own_data, tmp_path):
    cross_dataset = read_recipe("cross-dataset")
    short = replace(cross_dataset.convnet, epochs=2, pairs=8)
    recipe = replace(
        cross_dataset, regions=("nose_small_grey", "jaw_small_grey"), convnet=short, validation_pairs=4
    )
    strategy, whole = (
        tf.distribute.get_strategy(),
        Run(tmp_path / "whole", PreparedData.find(own_data), recipe),
    )
    whole.claim_folder()
    shared = replace(whole, folder=tmp_path / "shared")
    with locked(shared.folder, "nose_small_grey"):
        for clash in (lambda: train(shared, strategy), lambda: train_part(shared, strategy, 1, 2)):
            with pytest.raises(HybridTFError, match="another command is writing"):
                clash()
        assert train_part(shared, strategy, 2, 2) == ["nose_small_grey"]
    assert train_part(shared, strategy, 1, 2) == []
    ours, theirs = shared.blank_model(), whole.blank_model()
    assert train_convnets(shared, strategy, ours) == train_convnets(whole, strategy, theirs)
    assert all(map(np.array_equal, ours.convnets[0].get_weights(), theirs.convnets[0].get_weights()))


def test_a_calibrated_parents_thresholds_are_floors_on_the_new_models_own_scale(
    own_data, identity_model, tmp_path
):
    info, shift = identity_model.info, Rescaling(1, -6)
    moved = (each.moved(info.rescaling, shift) for each in (info.calibration, info.random_calibration))
    parent = Hybrid.from_stored(
        replace(identity_model.as_stored(), info=replace(info, rescaling=shift).calibrated(*moved))
    )
    parent.save_to_preset(tmp_path / "parent")
    recipe = recipe_file(replace(TINY_FAST, log_odds_offset=info.rescaling.offset), tmp_path)
    options = "--output", tmp_path / "run", "--recipe", recipe, "--from", tmp_path / "parent"
    in_this_process("train", own_data, *options)
    adapted = ModelInfo.read(tmp_path / "run/model")
    assert parent.info.threshold_at(0.01) < 0.5 < info.threshold_at(0.01) - 1e-3 <= adapted.threshold_at(0.01)
