"""Trains a model from nothing with plain Keras, and saves a folder that `verify` and `export` take.

hybrid-tf prepare LFW_FOLDER --output data --only faces
python examples/fit.py data mine --teacher dlib_resnet
hybrid-tf verify one.jpg other.jpg --model mine
"""

import argparse
import shutil

import keras
import tensorflow as tf

from hybrid_tf import FaceEncoder, Hybrid, faces_dataset, pairs_dataset

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", help="What `hybrid-tf prepare` wrote.")
parser.add_argument("output", help="The model folder to write.")
parser.add_argument("--recipe", default="distilled", help="distilled, convnet-rbm, or a TOML file.")
parser.add_argument("--teacher", help="A preset, a model folder or an ONNX file. distilled takes bundled.")
parser.add_argument("--faces", type=int, default=80_000, help="Faces in an epoch.")
parser.add_argument("--epochs", type=int, default=3)
options = parser.parse_args()
teacher = options.teacher or ("bundled" if options.recipe == "distilled" else None)  # Or else labels teach.

keras.utils.set_random_seed(0)
strategy = tf.distribute.MirroredStrategy()  # Over every GPU, or else the processor.
with strategy.scope():
    encoder = FaceEncoder.from_recipe(options.recipe)
encoder.summary()

backup = f"{options.output}.backup"  # If the script is stopped, it goes on from there when it is run again.
encoder.fit(
    faces_dataset(options.data, "convnet", options.faces, batch_size=128, teacher=teacher),
    validation_data=faces_dataset(options.data, "validation", 512, batch_size=128, teacher=teacher),
    epochs=options.epochs,
    callbacks=[keras.callbacks.BackupAndRestore(backup, delete_checkpoint=False)],
    verbose=2,
)

with strategy.scope():
    model = Hybrid.from_encoder(encoder)
model.fit(
    pairs_dataset(options.data, "rbm"),
    validation_data=pairs_dataset(options.data, "validation"),
    verbose=2,
)
model.calibrate(options.data)
model.save_to_preset(options.output)
shutil.rmtree(backup)
print("Saved", options.output)
