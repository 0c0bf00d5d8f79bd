import pytest

from tests.media.clips import make_clip
from tests.pipeline.compression.scenes import moving_cup


@pytest.fixture(scope="session")
def cup_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("compress") / "cup.mp4"
    return make_clip(path, moving_cup()[0], sound=["aac"])
