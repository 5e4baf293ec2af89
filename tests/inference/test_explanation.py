from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf.inference.explanation import explain
from hybrid_tf.verdict import Aligned


@pytest.mark.parametrize("model", ["tiny_verifier", "dlib_verifier"])
@pytest.mark.parametrize(("rows", "part"), [(slice(56, 84), "eyes"), (slice(112, 134), "mouth")])
def test_the_one_part_that_differs_is_the_one_shown(model, rows, part, portraits, request):
    verifier = request.getfixturevalue(model)
    [face], [other] = (verifier.detect(portraits / name) for name in ("collins.png", "hopper.jpg"))
    image = face.aligned.image.copy()
    image[rows, 46:114] = other.aligned.image[rows, 46:114]
    faces = face, replace(face, pixels=Aligned(image, face.aligned.landmarks))
    result = replace(verifier.verify(*faces), verdict="different")
    first, second, *_ = explain(verifier.engine, result, faces).parts
    assert first.name == part and first.share > 1.5 * second.share and first.probability > result.probability


def test_every_share_speaks_for_the_verdict_and_the_strangers_rate_is_the_calibrations(
    dlib_verifier, portraits
):
    faces = [dlib_verifier.detect(portraits / name)[0] for name in ("collins.png", "collins_altered.jpg")]
    result = dlib_verifier.verify(*faces)
    parts = explain(dlib_verifier.engine, result, faces).parts
    assert result.same and all(part.probability < result.probability for part in parts if part.share)
    assert np.sum([part.share for part in parts]) == pytest.approx(1)
    assert "usual score" in explain(dlib_verifier.engine, replace(result, probability=0), faces).strangers
    at_a_rate = replace(result, probability=dlib_verifier.info.threshold_at(0.05))
    assert explain(dlib_verifier.engine, at_a_rate, faces).strangers.startswith("At most about 1 in 20 pairs")


def test_a_sentence_blames_a_part_only_where_that_alone_would_turn_the_verdict(verifier, lfw):
    told = []
    for pair in lfw.pairs("pairsDevTest.txt")[500::50]:
        faces = [verifier.detect(path)[0] for path in pair.paths]
        explained = explain(verifier.engine, result := verifier.verify(*faces), faces)
        if explained.summary:
            [part] = (part for part in explained.parts if (part.probability > 0.5) != result.same)
            told.append(part.name in explained.summary)
    assert 0 < len(told) <= 5 and all(told)
