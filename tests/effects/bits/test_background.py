import numpy as np
import pytest

from salstream.effects.bits.background import Background, block_size
from salstream.effects.bits.offsets import CAP_QP, offsets_qp

SIZE = 1280, 720
NOBODY = np.zeros((180, 320), np.float32)


def subject_at(x, side=40):
    saliency = NOBODY.copy()
    saliency[72 : 72 + side, x : x + side] = 1
    return saliency


def test_the_subject_has_a_margin_and_the_edge_is_feathered():
    row = offsets_qp(Background(SIZE).update(subject_at(120)), 1)[22]
    assert not row[29:41].any()  # the subject is blocks 30 to 39
    assert row[0] == row[-1] == row.max() == CAP_QP
    assert 0 < np.abs(np.diff(row)).max() <= 4


def test_strength_scales_the_offsets():
    blocks = Background(SIZE).update(subject_at(120))
    assert [offsets_qp(blocks, strength).max() for strength in (0, 2)] == [0, 2 * CAP_QP]


@pytest.mark.parametrize("saliency", [NOBODY, subject_at(120) * 0.2], ids=["empty", "faint"])
def test_a_frame_with_no_clear_subject_is_even(saliency):
    background = Background(SIZE)
    background.update(subject_at(120))
    assert not background.update(saliency, 0.04).any()


def test_a_block_is_protected_at_once_and_given_up_slowly():
    background = Background(SIZE)
    maps = [subject_at(20), *[subject_at(240)] * 30]
    offsets = np.array([offsets_qp(background.update(m, n / 30), 1) for n, m in enumerate(maps)])
    assert offsets[1, 22, 65] == 0 and offsets[-1, 22, 10] == CAP_QP
    assert np.diff(offsets, axis=0).max() <= 2


def test_a_map_that_flickers_makes_nothing_pump():
    background = Background(SIZE)
    maps = [subject_at(20) + subject_at(240) * (n % 2) for n in range(1, 20)]
    offsets = np.array([offsets_qp(background.update(m, n / 30), 1) for n, m in enumerate(maps)])
    assert np.ptp(offsets, axis=0).max() <= 2


def test_a_cut_forgets_the_last_shot():
    background = Background(SIZE)
    background.update(subject_at(20))
    fresh = Background(SIZE).update(subject_at(240))
    assert (background.update(subject_at(240), 0.04, cut=True) == fresh).all()


def test_any_size_is_covered_by_a_bounded_grid():
    assert [block_size(*size) for size in [(2, 2), (1920, 1080), (3840, 2160)]] == [16, 16, 32]
    rng = np.random.default_rng(0)
    for width, height in np.exp(rng.uniform(0, 9, (60, 2))).astype(int).tolist():
        background = Background((width, height))
        blocks = background.update(subject_at(120))
        assert blocks.shape == (-(-height // background.block), -(-width // background.block))
        assert blocks.size < 9000 and 0 <= blocks.min() <= blocks.max() <= 1
