import numpy as np
import pytest

from salstream.effects.bits.fidelity import RegionError
from salstream.media.frame import Frame


@pytest.mark.parametrize(("kind", "peak"), [(np.uint8, 255), (np.uint16, 65_535)])
def test_a_planted_error_is_recovered(kind, peak):
    region = np.zeros((20, 30), bool)
    region[5:10, :12] = True
    reference = np.full(region.shape, 100, kind)
    error = RegionError()
    for inside in (1, 7):  # a mean square of 25
        result = (reference + np.where(region, inside, 10)).astype(kind)
        error.add(Frame.from_array(reference).picture(), Frame.from_array(result).picture(), region)
    assert error.inside_db == pytest.approx(20 * np.log10(peak / 5))
    assert error.outside_db == pytest.approx(20 * np.log10(peak / 10))
    assert error.region_share == 0.1


def test_an_empty_region_has_no_score_and_no_error_a_finite_one():
    picture, error = Frame.from_array(np.zeros((4, 4), np.uint8)).picture(), RegionError()
    error.add(picture, picture, np.zeros((4, 4), bool))
    assert (error.inside_db, error.outside_db) == (None, pytest.approx(100))
