"""Work that a process can spare itself when it exists only to run one command."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib.util import LazyLoader, find_spec, module_from_spec


def start() -> None:
    """Before anything numerical is imported."""
    # Imports make a great many objects that live to the end, which the collector would walk
    # again and again.
    gc.set_threshold(2_000_000)
    import numpy as np

    # SciPy asks NumPy for all its names, and would load these two, which it never uses.
    for name in "f2py", "testing":
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")):
            assert spec.loader is not None
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)


def finish(status: int) -> None:
    """Once threads have ended and exit handlers have run, leave without freeing every object."""

    def leave() -> None:
        atexit.unregister(leave)
        atexit._run_exitfuncs()
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    atexit.register(leave)
