"""The mark by which each kind of output is known to be ours."""

import re
import zlib
from collections.abc import Iterable
from typing import BinaryIO

from bayescurve.saving.atomic import Kind
from bayescurve.saving.netcdf import is_saved_fit

HEAD = 8192  # every mark lies within this many bytes of a file's start
JSON_MARK = {"generator": "bayescurve"}
_PNG_MARK = b"tEXtComment\0made by bayescurve"
_SVG_MARK = b"<!-- made by bayescurve -->"
_PNG_HEADER = 33  # the signature and the IHDR chunk, which must come first


def _holding(name: str, mark: bytes) -> Kind:
    return Kind(name, lambda stream: mark in stream.read(HEAD))


FIT = Kind("a saved fit", is_saved_fit)
REPORT = _holding("a report", b'<meta name="generator" content="bayescurve">')
PICTURE = _holding("a picture", _PNG_MARK)
DRAWING = _holding("a drawing", _SVG_MARK)
JSON = _holding("a JSON result", b'{"generator": "bayescurve"')


def marked_png(png: bytes) -> bytes:
    """The picture with a text chunk by which `PICTURE` knows it."""
    chunk = (len(_PNG_MARK) - 4).to_bytes(4) + _PNG_MARK + zlib.crc32(_PNG_MARK).to_bytes(4)
    return png[:_PNG_HEADER] + chunk + png[_PNG_HEADER:]


def marked_svg(svg: bytes) -> bytes:
    """The drawing with a comment by which `DRAWING` knows it."""
    return svg.replace(b"<svg", _SVG_MARK + b"\n<svg", 1)


def table(columns: Iterable[str]) -> Kind:
    """CSV has no room for a mark, so a table is known by its header, whatever its inputs x.

    A copy to which someone has added a column is therefore theirs.
    """
    import pandas as pd

    from bayescurve.tables import csv_text

    def after_inputs(header: bytes) -> bytes:
        return re.sub(rb"^(x\d*,)+", b"", header)

    ours = after_inputs(csv_text(pd.DataFrame(columns=list(columns))).encode())

    def recognises(stream: BinaryIO) -> bool:
        return after_inputs(stream.read(HEAD + len(ours))).startswith(ours)

    return Kind("such a table", recognises)
