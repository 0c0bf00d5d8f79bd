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


class CannotShrinkError(OutputError):
    """A file that `compress` could not make smaller, and so did not write."""


class WorkerError(SalstreamError, RuntimeError):
    """A batch's worker that died, is out of reach or does not match the caller."""


class MissingExtraError(SalstreamError, ImportError):
    """A feature whose optional dependencies are not installed."""

    @classmethod
    def needed_for(cls, feature: str, extra: str) -> MissingExtraError:
        """It never installs salstream by its bare name, which is not ours on PyPI."""
        from importlib.metadata import distributions

        message = (
            f"{feature} needs the '{extra}' extra: "
            f'run pip install ".[{extra}]" in the salstream folder'
        )
        installed = next(iter(distributions(name="salstream")), None)
        listed = installed.requires if installed else None
        lines = (line.partition(";") for line in listed or ())
        needed = [f'"{name.strip()}"' for name, _, marker in lines if marker[:-1].endswith(extra)]
        return cls(f"{message}, or pip install {' '.join(needed)}" if needed else message)
