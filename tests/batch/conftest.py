from concurrent.futures import ThreadPoolExecutor

import pytest

import salstream
from tests.batch.library import QUICK


@pytest.fixture(autouse=True)
def _inside_tmp_path(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Run a command on two threads of this process, which is quicker than starting workers."""
    with ThreadPoolExecutor(2) as threads:
        yield lambda command, *names, **options: getattr(salstream, command)(
            *names, executor=threads, **QUICK, **options
        )
