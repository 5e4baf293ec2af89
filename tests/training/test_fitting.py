import resource
from dataclasses import replace

import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hybrid_tf.data.samples import Samples, with_dropout
from hybrid_tf.recipes.recipe import Schedule
from hybrid_tf.training.fitting import Fit, Objective

SCHEDULE = Schedule(epochs=3, pairs=8, batch_size=4, optimizer="adam", learning_rate=0.1, decay=0.5)


def squared_error(labels, outputs):
    return keras.ops.square(labels - outputs)[:, 0]


def towards(target):
    return Samples(
        8, lambda rows: (np.ones((8, 1), np.float32)[rows], np.full((8, 1), target, np.float32)[rows])
    )


def fit_one_weight(
    folder,
    training=lambda epoch: towards(1),
    best=1,
    schedule=SCHEDULE,
    advance=lambda pairs: None,
    **options,
):
    model = keras.Sequential(
        [keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")]
    )
    objective = Objective(squared_error, squared_error)
    fit = Fit(folder, "net", schedule)
    fit.run(model, objective, training, towards(best), advance, **options)
    fit.load_best(model)
    return fit.history(), model.get_weights()[0].item()


def test_keeps_the_best_epoch_under_a_decaying_rate(tmp_path):
    schedule = replace(SCHEDULE, optimizer="sgd")
    # Each of an epoch's two steps closes 2 × rate of the distance to 1.
    after_two_epochs = 1 - 0.8**2 * 0.9**2
    history, weight = fit_one_weight(tmp_path, best=after_two_epochs, schedule=schedule)
    assert (history.best.epoch, history.epochs) == (2, 3)
    assert weight == pytest.approx(after_two_epochs)
    logged = EventAccumulator(str(tmp_path / "logs/net/validation")).Reload().Tensors("epoch_loss")
    assert [event.step for event in logged] == [0, 1, 2]


def test_a_log_that_finds_no_room_is_named(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as raised:
            fit_one_weight(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.filename == tmp_path / "logs/net"


def test_keeps_the_start_where_training_only_harms(tmp_path):
    history, weight = fit_one_weight(tmp_path, best=-1, may_keep_start=True)
    assert (history.best.epoch, weight) == (0, 0)


def test_a_resumed_fit_equals_an_unbroken_one(tmp_path):
    started = []

    def dies_once_in_epoch_2(epoch):
        started.append(epoch)
        if started == [0, 1, 2]:
            raise InterruptedError
        return towards(1)

    with pytest.raises(InterruptedError):
        fit_one_weight(tmp_path / "broken", dies_once_in_epoch_2)
    assert fit_one_weight(tmp_path / "broken", dies_once_in_epoch_2) == fit_one_weight(tmp_path / "whole")
    assert started == [0, 1, 2, 2]


def test_dropout_masks_belong_to_samples_not_batches():
    samples = with_dropout(Samples(4, lambda rows: ({}, None)), (10_000,), 0.5, np.random.default_rng(0))
    masks = samples.batch(slice(0, 4))[0]["keep"]
    np.testing.assert_array_equal(samples.batch(slice(2, 3))[0]["keep"][0], masks[2])
    assert masks.mean() == pytest.approx(0.5, abs=0.01)
    assert np.mean(masks[0] == masks[1]) == pytest.approx(0.5, abs=0.02)


def test_batches_split_evenly_among_replicas():
    assert [len(labels) for _, labels in towards(1).dataset(batch_size=2, replicas=3)] == [3, 3]


def test_an_epoch_leaves_no_tuner_to_wait_for():
    assert towards(1).dataset(batch_size=2).options().autotune.enabled is False


def test_a_long_epoch_takes_each_step_once_along_the_cosine(tmp_path):
    # Enough steps to be run in groups, the last of them short.
    steps, reported = 333, []
    ones = np.ones((steps, 1), np.float32)
    schedule = Schedule(1, steps, batch_size=1, optimizer="sgd", learning_rate=0.002, decay="cosine")
    samples = Samples(steps, lambda rows: (ones[rows], ones[rows]))
    _, weight = fit_one_weight(tmp_path, lambda epoch: samples, schedule=schedule, advance=reported.append)
    rates = 0.001 * (1 + np.cos(np.pi * np.arange(steps) / steps))
    assert weight == pytest.approx(1 - np.prod(1 - 2 * rates), abs=1e-5)
    assert sum(reported) == steps and len(reported) < steps
