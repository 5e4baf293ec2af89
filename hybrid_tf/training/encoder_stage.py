"""Stage 1 by a FaceEncoder's own `fit`, as a user's script calls it. This adds resuming and logs."""

import keras
import tensorflow as tf

from hybrid_tf.data.faces import faces_dataset
from hybrid_tf.encoders.face_encoder import FaceEncoder
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import writing_to
from hybrid_tf.training.checkpoint import Checkpoint
from hybrid_tf.training.fitting import Progress
from hybrid_tf.training.run import Run

# More blends of a few people would only repeat each other.
_BLENDS_PER_FACE = 50
_VALIDATION_FACES = 512


def train_encoder(run: Run, strategy: tf.distribute.Strategy) -> FaceEncoder:
    """A student starts as its teacher, where that has the same encoder."""
    schedule, teacher = run.recipe.encoder_schedule, run.teacher
    assert schedule and teacher
    run.seed_initial_weights("encoder")
    with strategy.scope():
        if teacher.encoder and teacher.encoder == run.recipe.encoder:
            encoder = FaceEncoder.from_preset(teacher.source, run.recipe)
        else:
            encoder = FaceEncoder.from_recipe(run.recipe)
        encoder.optimizer.build(encoder.trainable_variables)

    batch_size = schedule.batch_size + -schedule.batch_size % strategy.num_replicas_in_sync
    faces = max(min(schedule.faces, _BLENDS_PER_FACE * run.data.faces("convnet").size), batch_size)
    training = faces_dataset(run.data, "convnet", faces, batch_size, teacher, run.seed)
    held_out = max(min(_VALIDATION_FACES, faces), batch_size)
    validation = faces_dataset(run.data, "validation", held_out, batch_size, teacher, run.seed)

    checkpoint, logs = Checkpoint(run.folder / "encoder.npz", schedule.epochs), run.folder / "logs/encoder"
    checkpoint.resume(encoder)
    done = checkpoint.history.epochs
    with progress_bar("Stage 1, encoder", (schedule.epochs - done) * faces) as bar, writing_to(logs):
        encoder.fit(
            training,
            validation_data=validation,
            initial_epoch=done,
            epochs=schedule.epochs,
            verbose=0,
            callbacks=[
                keras.callbacks.TensorBoard(str(logs), write_graph=False),
                Progress(faces, len(training), bar.advance),
                checkpoint,
            ],
        )
        bar.say(
            f"encoder: its cosine with the teacher is {1 - checkpoint.history.best.loss:.3f} in validation"
        )
    checkpoint.load_best(encoder)
    return encoder
