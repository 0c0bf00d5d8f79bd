"""Errors that a user can cause. Each message is one line: what happened, and what to do."""


class SalstreamError(Exception):
    """The base of them all. The command line prints it and exits with code 1."""


class UsageError(SalstreamError, ValueError):
    """An option or argument that cannot be right. The command line exits with code 2."""


class InputError(SalstreamError, ValueError):
    """A file, array or model whose content cannot be used."""


class MissingInputError(SalstreamError, FileNotFoundError):
    """A file or folder that is not there."""


class SourceError(SalstreamError, OSError):
    """A camera or stream that cannot be reached."""


class OutputError(SalstreamError, OSError):
    """An output that cannot, or must not, be written."""


class WorkerError(SalstreamError, RuntimeError):
    """A batch's worker that died, is out of reach or does not match the caller."""


class MissingExtraError(SalstreamError, ImportError):
    """A feature whose optional dependencies are not installed."""

    @classmethod
    def needed_for(cls, feature: str, extra: str) -> "MissingExtraError":
        return cls(f"{feature} needs the '{extra}' extra: run {_install_command(extra)}")


def _install_command(extra: str) -> str:
    """From where this copy came from, because the bare name is not ours on PyPI."""
    import json
    from importlib.metadata import distributions

    installed = next(iter(distributions(name="salstream")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    if installed is None or not origin.keys() & {"vcs_info", "archive_info"}:
        return f'pip install ".[{extra}]" in the salstream folder'
    url, repository = origin["url"], origin.get("vcs_info")
    url = f"{repository['vcs']}+{url}@{repository['commit_id']}" if repository else url
    pip = "uv pip" if installed.read_text("INSTALLER") == "uv" else "pip"
    return f'{pip} install "salstream[{extra}] @ {url}"'
