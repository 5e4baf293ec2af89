"""Every study, at the smallest size that has all its parts."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from hybrid_tf import HybridTFError
from hybrid_tf.data.augmentation import CLEAN
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.inference.engine import Engine
from hybrid_tf.studies import NAMES, filters, trials
from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.findings import Findings
from hybrid_tf.training import convnet_stage
from hybrid_tf.training.convnet_stage import train_convnets
from hybrid_tf.training.features import FeatureExtractor
from hybrid_tf.training.fitting import Fit
from hybrid_tf.training.rbm_stage import pool_pairs
from hybrid_tf.training.run import Run
from tests.recipes import TINY_FAST, recipe_file
from tests.support import in_this_process

pytestmark = pytest.mark.xdist_group("studies")
RECIPE = replace(
    TINY_FAST,
    regions=("eyes_small_colour", "jaw_small_colour"),
    feature_pool=replace(TINY_FAST.feature_pool, pairs=40),
    rbm=replace(TINY_FAST.rbm, pairs=160, batch_size=8, optimizer="adam", learning_rate=0.01),
)
CELLS = dict(zip(NAMES, (7, 3, 4, 4, 20, 9, 8), strict=True))


@pytest.fixture(scope="module")
def run(own_data, tmp_path_factory):
    return Run(tmp_path_factory.mktemp("studied"), PreparedData.find(own_data), RECIPE)


@pytest.fixture
def study(run, tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "_EPOCHS", 2)
    monkeypatch.setattr(convnet_stage, "_MAX_WORKERS", 1)
    options = ("--output", run.folder, "--recipe", recipe_file(RECIPE, tmp_path), "--repeats", 1)
    return lambda name: in_this_process("study", name, run.data.folder, *options).stdout


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x in ("structures", "heads"))) for x in NAMES]
)
def test_a_study_writes_its_table_and_plot_and_trains_nothing_twice(study, run, name, monkeypatch):
    table, findings = study(name), Findings.read(run.folder / f"studies/{name}.json")
    assert table == findings.markdown() and len(findings.cells) == CELLS[name] and findings.claims
    assert len({(cell.row, cell.column) for cell in findings.cells}) == len(findings.cells)
    assert all(f"{cell.percent:.1f} ± {cell.standard_error:.1f}" in table for cell in findings.cells)
    # Three steps on four pairs teach a ConvNet too little to tell the structures apart.
    assert len({cell.percent for cell in findings.cells}) > 1 or name == "structures"
    assert np.asarray(Image.open(run.folder / f"studies/{name}.png").convert("L")).std() > 10
    monkeypatch.delattr(Fit, "run")
    monkeypatch.delattr(FeatureExtractor, "extract")
    assert study(name) == table


def test_eight_modes_give_the_models_own_region_votes(study, run):
    study("modes")
    bench = Bench(run, tf.distribute.get_strategy())
    train_convnets(run, bench.strategy, model := run.blank_model())
    faces = run.data.split("test")
    scores = Engine(model.as_stored()).score_pairs(faces.images, faces.landmarks, bench.pairs["test"])
    votes = np.concatenate([each.region_votes for each in scores])
    expected = 100 * np.mean((votes > 0) == bench.pairs["test"].same[:, None])
    assert Findings.read(run.folder / "studies/modes.json").cells[2].percent == pytest.approx(
        expected, abs=1e-3
    )


def test_the_studies_take_clean_balanced_pairs_and_not_the_whole_models_features(run, tmp_path):
    run = replace(run, folder=tmp_path)
    bench = Bench(run, tf.distribute.get_strategy())
    extractor = FeatureExtractor(run, bench.convnets)
    extractor.stored("rbm", pool_pairs(run))
    for split in ("rbm", "validation"):
        (a, b, same), conditions = bench.pairs[split], run.split(split).conditions
        assert same.mean() == 0.5 and set(conditions[[a, b]].ravel()) == {CLEAN}
    np.testing.assert_array_equal(bench.hidden.rbm, extractor.extract("rbm", bench.pairs["rbm"]))


def test_the_filters_start_is_the_one_that_training_took(run, tmp_path):
    still = replace(RECIPE.convnet, learning_rate=0.0)
    recipe = replace(RECIPE, regions=RECIPE.regions[:1], warm_start=still, convnet=still)
    findings = filters.study(Bench(Run(tmp_path, run.data, recipe), tf.distribute.get_strategy()))
    weights, added = findings.series.values()
    assert np.any(weights) and not np.any(added)


def test_a_cache_of_other_people_is_refused(study, run):
    study("filters")
    path = run.folder / "studies/cache.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"people": "others"}))
    with pytest.raises(HybridTFError, match="made with other people"):
        study("filters")
    path.unlink()
