"""The built-in recipes, and one that trains in a few steps."""

from dataclasses import replace

from hybrid_tf.recipes.files import as_toml, read_recipe
from hybrid_tf.recipes.recipe import FeaturePool, Schedule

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


def recipe_file(recipe, folder, name="tiny"):
    path = folder / f"{name}.toml"
    path.write_text(as_toml(recipe))
    return path
