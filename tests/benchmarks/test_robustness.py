import numpy as np
import pytest
from PIL import Image

from benchmarks.photo_conditions import HELD_OUT, TRAINED
from hybrid_tf import Result


@pytest.mark.parametrize(
    ("kind", "least_genuine"),
    [
        ("masks", 0),
        ("drawn sunglasses", 0),
        ("caps", 0),
        ("oversharpened", 5),
        ("blur of radius 4", 2),
        ("tight grey crops", 6),
    ],
)
def test_the_bundled_model_does_not_take_a_shared_condition_for_one_person(
    verifier, lfw, kind, least_genuine
):
    change, rng = (TRAINED | HELD_OUT)[kind], np.random.default_rng(0)
    albums = [lfw.photos[person] for person in lfw.splits(seed=0)["test"] if len(lfw.photos[person]) == 4][
        :12
    ]
    first, second = ([change(Image.open(album[number]), rng) for album in albums] for number in (0, 1))
    strangers = [(first[i], second[i - step]) for step in (1, 2, 3, 4) for i in range(12)]
    outcomes = list(verifier.verify_many([*zip(first, second, strict=True), *strangers]))
    assert sum(isinstance(each, Result) for each in outcomes) >= 40
    assert sum(map(bool, outcomes[12:])) <= 6 and sum(map(bool, outcomes[:12])) >= least_genuine
