"""Training an encoder and its RBMs, through the public names."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from hybrid_tf import FaceEncoder, Hybrid, HybridTFError, Verifier, faces_dataset, pairs_dataset
from hybrid_tf.losses import Muon, TeacherLoss
from tests.recipes import TINY_CONVNET_RBM, TINY_DISTILLED

pytestmark = pytest.mark.xdist_group("encoder")


@pytest.fixture(scope="module")
def taught(own_data):
    return faces_dataset(own_data, "convnet", 128, 16, teacher="bundled")


@pytest.fixture(scope="module")
def trained(taught):
    encoder, rates = FaceEncoder.from_recipe(TINY_DISTILLED), []
    note = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: rates.append(float(encoder.optimizer.learning_rate))
    )
    return encoder, encoder.fit(taught, epochs=5, callbacks=[note], verbose=0).history["loss"], rates


def test_it_learns_its_teacher_at_a_rate_that_falls_to_nothing(trained):
    encoder, losses, rates = trained
    assert losses[-1] < 0.7 * losses[0] and encoder.info.teacher == "lfw_distilled"
    assert max(rates) == pytest.approx(encoder.peak_rate) and rates[-1] < 0.02 * encoder.peak_rate
    assert (np.diff(rates[12:]) < 0).all()


def test_a_keras_file_keeps_its_outputs_its_optimizer_and_whom_it_saw(trained, taught, tmp_path):
    (encoder := trained[0]).save(tmp_path / "encoder.keras")
    again, (faces, _) = keras.models.load_model(tmp_path / "encoder.keras"), next(iter(taught))
    np.testing.assert_allclose(again(faces), encoder(faces), atol=1e-6)
    assert again.info.seen == encoder.info.seen and int(again.optimizer.iterations) == 40


@pytest.mark.slow
def test_two_devices_take_the_steps_of_one_with_a_users_own_optimizer(taught, two_devices):
    batches, ends = list(taught.take(2)), []
    for strategy in (tf.distribute.get_strategy(), two_devices):
        keras.utils.set_random_seed(0)
        with strategy.scope():
            encoder = FaceEncoder.from_recipe(TINY_DISTILLED)
            encoder.compile(Muon(0.01), TeacherLoss())
        start = encoder.get_weights()[0]
        fixed = tf.data.Dataset.from_tensors(batches[0]).concatenate(tf.data.Dataset.from_tensors(batches[1]))
        encoder.fit(fixed, verbose=0)
        ends.append(encoder.get_weights()[0] - start)
        assert encoder.optimizer.learning_rate.numpy() == pytest.approx(0.01)
    np.testing.assert_allclose(*ends, atol=2e-4)
    assert np.abs(ends[0]).max() > 2e-3


def test_no_step_between_the_encoder_and_a_model_folder_can_be_skipped(trained, own_data, tmp_path):
    model, pairs = Hybrid.from_encoder(trained[0]), pairs_dataset(own_data, "rbm", 8)
    for too_early in (
        lambda: model.save_to_preset(tmp_path),
        lambda: model.calibrate(own_data),
        lambda: model.fit(pairs.take(1)),
    ):
        with pytest.raises(HybridTFError, match="have not been started"):
            too_early()
    for recipe in ("distilled", "convnet-rbm"):
        with pytest.raises(HybridTFError, match=r"FaceEncoder\.from_recipe"):
            Hybrid.from_recipe(recipe)


def test_the_presets_encoder_gives_the_embedding_in_its_templates(verifier, hopper):
    [face] = verifier.detect(hopper)
    image, landmarks = face.aligned
    both = {"face": np.stack([image, image[:, ::-1]]), "landmarks": np.stack([landmarks] * 2)}
    mean = np.mean(FaceEncoder.from_preset("bundled")(both), axis=0)
    assert mean @ verifier.encode(face).vector[:128] / np.linalg.norm(mean) > 0.999


@pytest.mark.parametrize("teacher", [None, pytest.param("bundled", marks=pytest.mark.slow)])
def test_siamese_halves_learn_and_become_the_papers_networks(teacher, own_data, own_people, tmp_path):
    encoder = FaceEncoder.from_recipe(TINY_CONVNET_RBM)
    losses = encoder.fit(faces_dataset(own_data, "convnet", 128, 16, teacher), epochs=6, verbose=0).history
    assert losses["loss"][-1] < 0.8 * losses["loss"][0]
    model = Hybrid.from_encoder(encoder)
    model.fit(pairs_dataset(own_data, "rbm", 8), verbose=0)
    model.save_to_preset(tmp_path / "mine")
    assert model.identity is None and model.architecture.feature_shape == (2, 8, 80)
    first, *others = sorted(own_people.glob("*_*/*_0001.jpg"))[:4]
    itself, *strangers = Verifier.load(tmp_path / "mine").verify_many((first, x) for x in (first, *others))
    assert itself.probability > max(each.probability for each in strangers)
