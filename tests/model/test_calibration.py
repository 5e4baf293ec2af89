import numpy as np
import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.model.calibration import Calibration

STRANGERS = np.random.default_rng(0).beta(0.3, 3, 3000)
CALIBRATION = Calibration(100, tuple(STRANGERS))


@pytest.mark.parametrize(("far", "accepted"), [(0.01, 30), (0.0102, 30), (0.29, 870), (0.5, 1500)])
def test_the_threshold_accepts_that_share_of_strangers(far, accepted):
    assert np.sum(CALIBRATION.threshold(far) < STRANGERS) == accepted


def test_a_rate_with_under_30_false_accepts_is_refused_with_the_lowest_that_works():
    with pytest.raises(HybridTFError, match=r"fewer than 30 .* choose 0.01 or more"):
        CALIBRATION.threshold(0.0099)
    with pytest.raises(HybridTFError, match="leave the rate out"):
        Calibration(3, (0.1, 0.2, 0.3)).threshold(0.5)


@pytest.mark.parametrize("far", [0, -0.1, 1, 5, float("nan")])
def test_what_is_no_share_is_refused(far):
    with pytest.raises(HybridTFError, match="between 0 and 1"):
        CALIBRATION.threshold(far)
