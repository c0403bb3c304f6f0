"""The command line.

`commands` declares every command and imports nothing numerical, so that help and mistakes in the
arguments come back at once. The module that does a command's job is imported only to run it.
"""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn

from bayescurve.cli import terminal
from bayescurve.cli.commands import parse
from bayescurve.cli.flags import as_flag
from bayescurve.models.errors import InputError
from bayescurve.models.spelling import spelled

FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def run() -> NoReturn:
    """The command as a process of its own."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    # Imports make a great many objects that live to the end. The collector would walk them again
    # and again as they load, and the interpreter would take a tenth of a second to free them.
    gc.set_threshold(2_000_000)
    status = main(sys.argv[1:])
    atexit._run_exitfuncs()
    os._exit(status)


def main(argv: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        try:
            args = parse(argv)
            with spelled(as_flag):
                resolve_name(f"{__name__}.{args.job}")(args)
        finally:
            sys.stdout.flush()
    except SystemExit as stop:  # from argparse
        return int(stop.code or 0)
    except BrokenPipeError:
        return PIPE_CLOSED
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except OSError as error:
        where = f"{str(error.filename)!r}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}", FAILED)
    except MemoryError:
        return _fail("there is not enough memory: use fewer rows, points or draws", FAILED)
    return 0


def _fail(message: str, status: int) -> int:
    terminal.say(f"bayescurve: {message}")
    return status


def _stop(*_: object) -> None:
    """Leave at once: importing and compiling swallow a KeyboardInterrupt or make it another error.

    Nothing needs tidying, because the signal is held back while files are being written.
    """
    with suppress(OSError):
        os.write(2, b"\nbayescurve: interrupted\n")
    os._exit(INTERRUPTED)
