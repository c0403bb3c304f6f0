"""The bytes of a table, in a form that can be measured and read again."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from bayescurve.models.errors import InputError

SPOOLED = 2**25  # bytes of a pipe that are held in memory; more go to a temporary file


@dataclass(frozen=True)
class Source:
    file: IO[bytes]
    size: int
    kind: Literal["Parquet", "spreadsheet", "text"]


@contextmanager
def open_source(name: str | Path | Source) -> Iterator[Source]:
    """A file, or standard input for "-". One that is open already stays so."""
    if isinstance(name, Source):
        name.file.seek(0)
        yield name
        return
    with ExitStack() as stack:
        try:
            file: IO[bytes]
            file = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
            if name == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(SpooledTemporaryFile(SPOOLED))
                shutil.copyfileobj(pipe, file)
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            mark = file.read(4)
            file.seek(0)
        except OSError as error:
            raise InputError(f"cannot read {str(name)!r}: {error.strerror}") from error
        if not mark:
            raise InputError(f"{'standard input' if name == '-' else repr(str(name))} is empty")
        if mark in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield Source(file, size, "spreadsheet")
        else:
            yield Source(file, size, "Parquet" if mark == b"PAR1" else "text")
