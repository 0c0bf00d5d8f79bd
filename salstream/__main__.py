"""Where the program starts. It loads nothing before it can take Ctrl-C without a traceback."""

import gc
import sys


def main() -> None:
    try:
        from salstream.cli import app

        app.main()
    except BaseException as error:
        # An interrupt can come back as an ImportError or a RuntimeError from the module it stopped.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause is None or isinstance(error, SystemExit):
            raise
        sys.exit(130)
    finally:
        gc.freeze()  # every file is closed, and collecting numba's objects would take 0.2 s


if __name__ == "__main__":
    main()
