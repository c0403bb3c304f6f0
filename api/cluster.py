"""Dask, which is an optional extra: importing it, and joining the user's cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from bayescurve.models.errors import InputError

TIMEOUT = 10.0  # seconds to wait for the scheduler, and then for its first worker


def require(name: str = "dask") -> ModuleType:
    """Import `dask`, `distributed` or one of their modules, or say how to install them."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs Dask ({error}): install it with pip install 'bayescurve[dask]'"
        ) from error


def is_lazy(value: object) -> bool:
    """Whether this is a Dask array, series or frame. Asking does not import Dask."""
    return type(value).__module__.partition(".")[0] == "dask" and hasattr(value, "to_delayed")


@contextmanager
def joined(address: str | None, *, timeout: float = TIMEOUT) -> Iterator[Any]:
    """A `distributed.Client`, on which `dask.compute` runs within the block; None for no address.

    The cluster is the user's, so leaving the block closes only the connection.
    """
    if address is None:
        yield None
        return
    distributed = require("distributed")
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty: give one such as tcp://HOST:8786")
    try:
        client = distributed.Client(address, timeout=timeout)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot join the Dask scheduler at {address!r} ({error}): check that it is running, "
            "and that the address is like tcp://HOST:8786"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout)
        except TimeoutError as error:
            raise InputError(
                f"the Dask scheduler at {address!r} has no workers: start some with 'dask worker'"
            ) from error
        yield client
