import os
import sys
from unittest.mock import patch

import pytest

from salstream.cli import app


@pytest.fixture
def salstream_cli(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, inside `tmp_path`. Gives (exit code, out, err)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(app, "handle_interrupts", lambda: None)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["salstream", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            app.main()
        return ended.value.code, *capsys.readouterr()

    with patch.dict(os.environ):
        yield run
