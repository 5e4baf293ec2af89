"""Trains a hybrid from nothing with plain Keras, and saves a model that `verify` and `export` take.

hybrid-tf prepare people --output data
python examples/fit.py data mine --recipe smoke
hybrid-tf verify one.jpg other.jpg --model mine
"""

import argparse

import keras
import tensorflow as tf

from hybrid_tf import Hybrid, pairs_dataset

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", help="What `hybrid-tf prepare` wrote.")
parser.add_argument("output", help="The model folder to write.")
parser.add_argument("--recipe", default="smoke", help="A recipe's name or TOML file, for the architecture.")
parser.add_argument("--pairs", type=int, default=2_000, help="Training pairs per epoch.")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--devices", type=int, default=2, help="Logical CPUs to mirror over, without a GPU.")
options = parser.parse_args()

if tf.config.list_physical_devices("GPU"):
    strategy = tf.distribute.MirroredStrategy()
else:
    [cpu] = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(
        cpu, [tf.config.LogicalDeviceConfiguration()] * options.devices
    )
    strategy = tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))
print("Mirroring over", strategy.num_replicas_in_sync, "devices")

keras.utils.set_random_seed(0)
with strategy.scope():
    model = Hybrid.from_recipe(options.recipe)
model.summary()

# The identity signal learns from other people than the RBMs do, so that they do not trust it too much.
if model.identity:
    model.fit_identity(pairs_dataset(options.data, "convnet", pairs=options.pairs))

batch_size = 8 * strategy.num_replicas_in_sync
model.fit(
    pairs_dataset(options.data, "rbm", pairs=options.pairs, batch_size=batch_size),
    validation_data=pairs_dataset(options.data, "validation", options.pairs // 4, batch_size),
    epochs=options.epochs,
    shuffle=False,
    callbacks=[
        keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        keras.callbacks.ReduceLROnPlateau(patience=1),
    ],
)
model.save_to_preset(options.output)
print("Saved", options.output)
