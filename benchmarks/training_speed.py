"""Samples a second in training one ConvNet. Each function needs a process of its own."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from hybrid_tf.recipes.files import read_recipe
from hybrid_tf.recipes.recipe import Schedule
from hybrid_tf.runtime import keep_freed_memory, standard_error_to, start_tensorflow

# The same arithmetic as the peers', so without batch normalisation or bfloat16.
RECIPE = replace(
    read_recipe("fast"),
    regions=("face_medium_grey",),
    augmentation=None,
    batch_normalisation=False,
    bfloat16=False,
    convnet_loss="squared",
)
[NETWORK] = RECIPE.architecture.networks
SCHEDULE = Schedule(
    epochs=1, pairs=40_960, batch_size=64, optimizer="adam", learning_rate=7e-4, decay="cosine"
)
# The peers get their samples ready-made, so only ours pays for an input pipeline.
_SAMPLES_FILE = "samples.npz"


class _Clock:
    """The rate after the first quarter of the samples, which leaves out start-up and tracing."""

    def __init__(self) -> None:
        self._ticks = [(0, 0.0)]

    def advance(self, samples: int) -> None:
        self._ticks.append((self._ticks[-1][0] + samples, time.perf_counter()))

    def rate(self) -> float:
        (first, start), (last, stop) = self._ticks[len(self._ticks) // 4], self._ticks[-1]
        return (last - first) / (stop - start)


def write_samples(data: Path, scratch: Path) -> float:
    start_tensorflow()
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.training.crop_bank import CropBank

    people, rng = PreparedData.find(data).split("convnet"), np.random.default_rng(0)
    bank = CropBank(people.cropper(NETWORK.regions), people.size, NETWORK, RECIPE.contrast)
    samples = bank.samples(people.draw(SCHEDULE.pairs, rng), False, rng)
    inputs, labels = samples.batch(slice(None))
    np.savez(scratch / _SAMPLES_FILE, inputs.astype(np.float32), labels)
    return samples.count


def one_worker_of_ours(data: Path) -> float:
    start_tensorflow(threads=1)
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.training.convnet_stage import ConvNetTask
    from hybrid_tf.training.fitting import Fit
    from hybrid_tf.training.run import Run

    clock = _Clock()
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Path(folder), PreparedData.find(data), RECIPE)
        ConvNetTask(run, Fit(run.folder, NETWORK.name, SCHEDULE), NETWORK).train(clock.advance)
    return clock.rate()


def plain_keras(scratch: Path) -> float:
    with standard_error_to(scratch / "keras.log"):
        import keras

        from hybrid_tf.convnets.convnet import ConvNet

        clock, convnet = _Clock(), ConvNet(NETWORK.structure, NETWORK.crop_shape, tuned=False)
        convnet.compile(keras.optimizers.Adam(SCHEDULE.learning_rate), "mse")
        tick = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: clock.advance(SCHEDULE.batch_size)
        )
        convnet.fit(
            *np.load(scratch / _SAMPLES_FILE).values(), SCHEDULE.batch_size, verbose=0, callbacks=[tick]
        )
    return clock.rate()


def pytorch(scratch: Path, threads: int) -> float:
    keep_freed_memory()
    import torch

    from benchmarks.torch_convnet import torch_convnet

    torch.set_num_threads(threads)
    inputs, labels = map(torch.from_numpy, np.load(scratch / _SAMPLES_FILE).values())
    inputs = inputs.permute(0, 3, 1, 2)
    clock, convnet = _Clock(), torch_convnet(NETWORK.structure, inputs[:1])
    optimizer = torch.optim.Adam(convnet.parameters(), SCHEDULE.learning_rate, fused=True)
    for batch, wanted in zip(
        inputs.split(SCHEDULE.batch_size), labels.split(SCHEDULE.batch_size), strict=True
    ):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(convnet(batch), wanted).backward()
        optimizer.step()
        clock.advance(len(batch))
    return clock.rate()


def input_rate(data: Path, on_device: bool) -> float:
    """Colour samples a second that the processor can hand to a device: crops, or only which to gather."""
    start_tensorflow()
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.training.crop_bank import CropBank

    [network] = replace(RECIPE, regions=("face_large_colour",)).architecture.networks
    people, rng = PreparedData.find(data).split("rbm"), np.random.default_rng(0)
    bank, clock = CropBank(people.cropper(network.regions), people.size, network, RECIPE.contrast), _Clock()
    samples = bank.samples(people.draw(4 * SCHEDULE.pairs, rng), False, rng, 0 if on_device else None)
    for _, labels in samples.dataset(128):
        clock.advance(len(labels))
    return clock.rate()
