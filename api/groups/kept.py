"""The fits of groups that would be slow to make again, for as many as a bounded memory holds."""

import pickle
from collections.abc import Hashable
from typing import Any

import pyarrow as pa

from bayescurve.result import Fit

MOST_BYTES = 200_000_000


class Kept:
    """By label. As bytes, a fit has a known size, and does not grow with what is asked of it."""

    def __init__(self, room: int | None = None) -> None:
        self._room = MOST_BYTES if room is None else room
        self._packed: dict[Hashable, bytes] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process needs to know only whether there is room."""
        return Kept, (self._room,)

    def __contains__(self, label: Hashable) -> bool:
        return label in self._packed

    def __getitem__(self, label: Hashable) -> Fit:
        return Fit(pickle.loads(pa.input_stream(pa.py_buffer(self._packed[label]), "zstd").read()))

    def pack(self, fit: Fit) -> bytes | None:
        """What `add` takes; None if there is no room, or the fit cannot be pickled."""
        if self._room <= 0:
            return None
        try:
            plain = pickle.dumps(fit._fitted)
        except (pickle.PicklingError, AttributeError, TypeError):
            return None
        return bytes(pa.compress(plain, "zstd", asbytes=True))  # most of it is padding

    def add(self, label: Hashable, packed: bytes) -> None:
        self._room -= len(packed)
        if self._room >= 0:
            self._packed[label] = packed
