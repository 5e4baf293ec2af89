"""The Keras workflow, through the public names alone."""

import json
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import Hybrid, HybridTFError, Verifier, pairs_dataset
from tests.recipes import TINY_DISTILLED, TINY_FAST, recipe_file
from tests.support import ROOT, call_saved_model, in_this_process, run


def people_left_out(people, model):
    result = json.loads(
        in_this_process("evaluate", people, "--model", model, "--most-pairs", 4, "--json").stdout
    )
    return result["people_left_out"], result["overlap_unchecked"]


def test_a_dataset_repeats_its_pairs_and_names_the_splits_it_has(own_data):
    dataset = pairs_dataset(own_data, "test", pairs=10, batch_size=4)
    first, again, other = (
        [*each.as_numpy_iterator()] for each in (dataset, dataset, pairs_dataset(own_data, "test", 10, 4, 1))
    )
    assert [same.shape for _, same in first] == [(4, 1), (4, 1), (2, 1)] and len(dataset) == 3
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[0][0]["face_a"], other[0][0]["face_a"])
    with pytest.raises(HybridTFError, match="no split 'train'; choose from convnet, rbm, test, validation"):
        pairs_dataset(own_data, "train")


def test_stored_region_pairs_are_fitted_on_as_faces_are(built_data, tmp_path):
    keras.utils.set_random_seed(0)
    model = Hybrid.from_recipe(
        recipe_file(replace(TINY_FAST, regions=(), identity_regions=TINY_FAST.regions), tmp_path)
    )
    dataset = pairs_dataset(built_data / "hybrid_lfw/region_pairs", "rbm", 16)
    model.compile(keras.optimizers.Adam(0.05))
    before = model.evaluate(dataset, verbose=0)[0]
    model.fit(dataset, epochs=8, shuffle=False, verbose=0)
    assert model.evaluate(dataset, verbose=0)[0] < 0.8 * before


def test_a_fitted_model_loses_its_thresholds_and_knows_whom_it_saw(
    tiny_folder, own_data, own_people, tmp_path
):
    model, dataset = Hybrid.from_preset(tiny_folder), pairs_dataset(own_data, "rbm", pairs=8)
    photos = sorted(own_people.glob("*_*/*.jpg"))[:2]
    model.save_to_preset(tmp_path / "mine")
    assert Verifier.load(tmp_path / "mine").verify(*photos, far=0.01).threshold > 0.5

    validation = pairs_dataset(own_data, "validation", pairs=4)
    model.fit(dataset, validation_data=validation, shuffle=False, verbose=0)
    model.save_to_preset(tmp_path / "mine")
    verifier = Verifier.load(tmp_path / "mine")
    with pytest.raises(HybridTFError, match="no calibration"):
        verifier.verify(*photos, far=0.01)
    assert people_left_out(own_people, tmp_path / "mine") == (3 + 2, False)
    a, b = (verifier.detect(photo)[0].aligned for photo in photos)
    inputs = {"face_a": a.image, "landmarks_a": a.landmarks, "face_b": b.image, "landmarks_b": b.landmarks}
    expected = model({name: array[None] for name, array in inputs.items()})
    assert verifier.verify(*photos).probability == pytest.approx(float(expected[0, 0]), abs=1e-3)

    model.fit(dataset.take(1), shuffle=False, verbose=0)
    model.save_to_preset(tmp_path / "mine")
    assert people_left_out(own_people, tmp_path / "mine") == (3 + 2, True)


def test_saving_replaces_no_folder_that_holds_other_files(tiny_model, tmp_path):
    tiny_model.save_to_preset(tmp_path)
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(HybridTFError, match="something other than a model"):
        tiny_model.save_to_preset(tmp_path)
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.filterwarnings("ignore:(?s).*tf.lite.Interpreter")
@pytest.mark.slow
def test_keras_exports_it_and_both_ways_to_tflite_give_its_probabilities(
    tiny_model, tiny_verifier, portraits, tmp_path
):
    first, *others = (
        tiny_verifier.detect(portraits / x)[0].aligned
        for x in ("collins.png", "collins_altered.jpg", "hopper.jpg")
    )
    pairs = [
        {
            f"{key}_{side}": part[None]
            for side, face in zip("ab", (first, x), strict=True)
            for key, part in zip(("face", "landmarks"), face, strict=True)
        }
        for x in others
    ]
    expected = [float(tiny_model(pair)[0, 0]) for pair in pairs]
    tiny_model.export(tmp_path / "exported", verbose=False)
    specs = {name: tf.TensorSpec(array.shape, array.dtype, name) for name, array in pairs[0].items()}
    traced = tf.function(lambda x: tiny_model(x))
    converter = tf.lite.TFLiteConverter
    for each in (
        converter.from_saved_model(str(tmp_path / "exported")),
        converter.from_concrete_functions([traced.get_concrete_function(specs)], traced),
    ):
        interpreter, actual = tf.lite.Interpreter(model_content=each.convert()), []
        interpreter.allocate_tensors()
        for pair in pairs:
            for slot in interpreter.get_input_details():
                interpreter.set_tensor(
                    slot["index"], next(x for name, x in pair.items() if name in slot["name"])
                )
            interpreter.invoke()
            actual.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).item())
        assert actual == pytest.approx(expected, rel=0.01) and actual[0] > 0.9 > 0.2 > actual[1]


@pytest.mark.slow
def test_the_example_fits_and_its_model_is_served(own_data, own_people, tmp_path):
    options = "--recipe", recipe_file(TINY_DISTILLED, tmp_path), "--teacher", "dlib_resnet", "--faces", 512
    run(sys.executable, example := ROOT / "examples/fit.py", own_data, tmp_path / "mine", *options)
    assert len(example.read_text().splitlines()) <= 60 and not (tmp_path / "mine.backup").exists()
    assert people_left_out(own_people, tmp_path / "mine") == (16, True)

    in_this_process("export", tmp_path / "served", "--model", tmp_path / "mine")
    first, *strangers = sorted(own_people.glob("*_*/*_0001.jpg"))[:4]
    pairs = [(first, photo) for photo in (first, *strangers)]
    probabilities = [result.probability for result in Verifier.load(tmp_path / "mine").verify_many(pairs)]
    assert call_saved_model(tmp_path / "served/1", pairs)["probability"] == pytest.approx(
        probabilities, abs=1e-3
    )
    assert probabilities[0] > max(probabilities[1:])
