"""Training from folders: adapting a model, and sharing a run."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import HybridTFError
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import Seen
from hybrid_tf.storage import locked
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.recipes import CROSS_DATASET, RECIPES
from hybrid_tf.training.run import Run
from hybrid_tf.training.train import train, train_part
from tests.support import in_this_process
from tests.training.test_stages import STEPS, TINY_FAST


def test_adapting_starts_from_the_parent_and_keeps_whom_it_saw(
    own_data, own_people, tiny_model, tmp_path, monkeypatch
):
    still = replace(STEPS, learning_rate=1e-6)
    monkeypatch.setitem(
        RECIPES,
        "adapt",
        replace(
            RECIPES["adapt"],
            convnet=still,
            rbm=still,
            joint=still,
            validation_pairs=6,
            feature_pool=TINY_FAST.feature_pool,
        ),
    )
    nameless = Seen.of("celeba", ["1"], ["0" * 64])
    replace(tiny_model, manifest=replace(tiny_model.manifest, seen=(nameless,))).save(tmp_path / "parent")
    command = ("train", own_data, "--output", tmp_path / "run", "--from")
    model = TrainedModel.load(tmp_path / in_this_process(*command, tmp_path / "parent").stdout.strip())

    assert model.manifest.architecture == tiny_model.manifest.architecture
    assert model.manifest.seen[0] == nameless and len(model.manifest.seen[1].people) == 16
    for name, weight in model.weights.items():
        refitted = name.endswith(("identity/mean", "identity/kernel", "features/mean", "features/scale"))
        assert np.allclose(weight, tiny_model.weights[name], atol=2e-5, rtol=2e-3) != refitted, name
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
    short = replace(CROSS_DATASET.convnet, epochs=2, pairs=8)
    recipe = replace(
        CROSS_DATASET, regions=("nose_small_grey", "jaw_small_grey"), convnet=short, validation_pairs=4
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
    for ours, theirs in zip(train_convnets(shared, strategy), train_convnets(whole, strategy), strict=True):
        assert all(map(np.array_equal, ours.weights, theirs.weights))
