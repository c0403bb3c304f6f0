"""Blocks that can be read only once, kept in a temporary file for further passes."""

import pickle
from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import Any

from bayescurve.streams.tally import Tally

IN_MEMORY = 2**23  # bytes, below which no file is made


class Spool:
    """The file has no name and is this process's own, so what is unpickled is what was written."""

    def __init__(self) -> None:
        self._file, self._count = SpooledTemporaryFile(IN_MEMORY), 0  # noqa: SIM115

    def add(self, block: Tally) -> None:
        pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def map(self, job: Callable[[Tally], list[Any]]) -> list[Any]:
        """The lists that `job` gives for the blocks, joined."""
        self._file.seek(0)
        return [own for _ in range(self._count) for own in job(pickle.load(self._file))]

    def close(self) -> None:
        self._file.close()
