"""The built-in recipes, and one that trains in a few steps."""

from dataclasses import replace

from hybrid_tf.presets.encoder import Encoder
from hybrid_tf.recipes.files import as_toml, read_recipe
from hybrid_tf.recipes.recipe import EncoderSchedule, FeaturePool, Schedule

FAST, PAPER, SMOKE = map(read_recipe, ("fast", "paper", "smoke"))
# SGD, because Adam would hide a gradient that is off by the number of devices.
STEPS = Schedule(epochs=1, pairs=10, batch_size=4, optimizer="sgd", learning_rate=0.02, decay=1.0)
TINY_FAST = replace(
    SMOKE,
    bfloat16=False,
    regions=("nose_small_colour",),
    identity=replace(SMOKE.identity, dimensions=20),
    heads=2,
    validation_pairs=6,
    calibration_pairs=3,
    warm_start=None,
    convnet=STEPS,
    feature_pool=FeaturePool(pairs=12, deviation=0.5, deviation_with_identity=0.5, look_alikes=2),
    rbm=STEPS,
    joint=STEPS,
)
_DISTILLED, _CONVNET_RBM = map(read_recipe, ("distilled", "convnet-rbm"))
TINY_DISTILLED = replace(
    _DISTILLED,
    bfloat16=False,
    encoder=Encoder(window=104.0, pixels=24, maps=(8, 16), blocks=(0, 1), local_maps=(16,)),
    distillation=EncoderSchedule(epochs=2, faces=32, batch_size=16, learning_rate=0.03, weight_decay=0.04),
    heads=1,
    validation_pairs=20,
    calibration_pairs=400,
    augmentation=replace(_DISTILLED.augmentation, poor_copies=1),
    feature_pool=replace(_DISTILLED.feature_pool, pairs=400, look_alikes=10),
    rbm=replace(_DISTILLED.rbm, pairs=6_000, batch_size=32, learning_rate=0.05),
)
TINY_CONVNET_RBM = replace(
    _CONVNET_RBM,
    regions=("left_eye_large_grey", "right_eye_large_grey"),
    augmentation=replace(_CONVNET_RBM.augmentation, clean_copies=2),
    siamese=replace(_CONVNET_RBM.siamese, epochs=2, pairs=480, batch_size=16),
    coordination=replace(_CONVNET_RBM.coordination, pairs=64, batch_size=16),
    started_rbm=replace(_CONVNET_RBM.started_rbm, pairs=64),
    feature_pool=replace(_CONVNET_RBM.feature_pool, pairs=100),
    convnet=STEPS,
    heads=1,
    validation_pairs=16,
)


def recipe_file(recipe, folder, name="tiny"):
    path = folder / f"{name}.toml"
    path.write_text(as_toml(recipe))
    return path
