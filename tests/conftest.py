from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def sample_clip():
    return ROOT / "samples" / "clip.mp4"


@pytest.fixture(scope="session")
def sample_still():
    return ROOT / "samples" / "still.jpg"
