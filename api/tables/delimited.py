"""Text files: from bytes to cells, each row with the number of its line."""

import io
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.cells import FAULTY, ROW_END, SAMPLE, VALUE, Block, Cells
from bayescurve.tables.request import Request

BLOCK = 1 << 20  # characters
NEAR = 10_000  # lines
LONGEST = 1 << 17  # characters after a quote that is still open
_NO_DELIMITER = "\x1f"  # for a file of one column: no text holds this character
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_NOT_TEXT = (
    "the file is not a spreadsheet, Parquet, or text in UTF-8, UTF-16 or Windows-1252: "
    "unpack it if it is compressed, or name its encoding with --encoding"
)


def read_text(file: IO[bytes], request: Request, notes: list[str], whole: bool) -> Iterator[Block]:
    """The cells in blocks, or with `whole` in one. The first block decides the encoding."""
    encoding = request.encoding or _encoding(file.read(-1 if whole else BLOCK), notes)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} does not fit this file: {error}") from error
    try:
        yield from _blocks(text, request, notes, whole)
    except UnicodeError as error:
        raise InputError(f"{_NOT_TEXT} (it is not all {encoding}: {error})") from error
    finally:
        if not file.closed:
            text.detach()  # or it would close the file


def _encoding(raw: bytes, notes: list[str]) -> str:
    # Lines of ASCII are the same in all these encodings, and would only take chardet's time.
    raw = b" ".join(line for line in raw.splitlines() if not line.isascii())
    # Instruments pad with NUL and Ctrl-Z, for which it would call a short file binary.
    raw = raw.translate(bytes.maketrans(bytes(range(32)), b" " * 32), b"0123456789")
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(_NOT_TEXT)
    if found == "Windows-1252":
        notes.append("The text was read as Windows-1252; --encoding names another.")
    return found


def _blocks(text: IO[str], request: Request, notes: list[str], whole: bool) -> Iterator[Block]:
    top = text.readline().removeprefix("\ufeff")
    if top.count("\0") > len(top) / 4:
        raise InputError(_NOT_TEXT)
    lines, (first, last) = chain([top], text), request.span
    # Of the rows above the data, only those near either end have a say in the layout.
    start = request.header or (first if request.header == 0 else 1)
    above = islice(lines, start - 1, first - 1)
    early, late = "".join(islice(above, NEAR)), deque(above, NEAR)
    opening = list(islice(lines, min(2 * SAMPLE if len(top) < 1000 else 50, last - first + 1)))

    delimiter = request.separator or _delimiter(opening, request.mark, request.least)
    if not delimiter and not request.mark and re.search(r"\d,\d", "".join(opening)):
        notes.append("The file was read as one column; --delimiter comma splits it.")
    # R quotes the names of its rows, but never a number.
    quoted = 2 * sum(bool(re.match(r'(?:"[^"]*"[^"\d]*)+\d', s)) for s in opening) > len(opening)

    def joined(parts: list[Cells]) -> Cells:
        grid, rows = pa.concat_arrays([p.grid for p in parts]), np.concat([p.rows for p in parts])
        return Cells(grid, rows, delimiter, quoted, request.absent)

    size = max(BLOCK, len(head := "".join(opening)))
    rest = iter(lambda: text.read(size) + text.readline(), "")
    held = [Cells.of([]), *_split([early], delimiter, start, first - 1)]
    held += _split(["".join(late)], delimiter, first - len(late), first - 1)
    for cells in _split(chain([head], rest), delimiter, first, last):
        # A short block may be the last, which must be able to hold a footer.
        if not whole and np.any(held[-1].rows >= first) and len(cells) > len(held[-1]) / 2:
            yield joined(held), False
            held = []
        held.append(cells)
    yield joined(held), True


def _delimiter(sample: list[str], mark: str | None, least: int) -> str:
    """The first delimiter that has over half as much evidence as any other.

    Commas and blanks come last, as they also occur inside numbers and dates.
    """
    text = "\n".join(line[:2000].strip("\n") for line in sample if line.strip()) + "\n"
    # What is in quotes is one cell, and so is a date with its clock, whatever they hold.
    text = pc.replace_substring_regex(text, rf'"[-+−.]?\d[^"\n]*"|{c.SPACED_DATE}', "0")
    text = pc.replace_substring_regex(text, r'"[^"\n]*"|"', "a").as_py()
    cut = {d: Cells.of(_grid(text, d)) for d in ("", ";", "|", "\t", ",", " ") if d in text}
    # Commas that cut numbers in two leave cells such as "5 2".
    evidence = {
        d: sum(c.weight(r, least) / (4 if d == "," and FAULTY in r else 1) for r in cells.looks)
        for d, cells in cut.items()
    }
    best = next((d for d in cut if evidence[d] > max(evidence.values()) / 2), "")
    if best == "," and (pairs := [i for i, r in enumerate(cut[best].looks) if r.count(VALUE) > 1]):
        # Under a single name, or with --decimal comma, 1,5 is one number.
        one_name = least == 1 and pairs[0] > 0 and cut[best].counts[pairs[0] - 1] == 1
        whole = cut[""].column(0).reindex(cut[best].rows[pairs])
        if (one_name or mark == ",") and c.matches(whole, c.number_pattern(",")).all():
            return ""
    return best


def _split(blocks: Iterable[str], delimiter: str, line: int, last: int) -> Iterator[Cells]:
    """The cells in blocks of whole lines, from number `line` up to `last`."""
    rest = ""  # a row that goes on in the next block, inside quotes
    for block in filter(None, blocks):
        text = rest + block.removesuffix("\n") + "\n"
        if len(text) > (room := last + 1 - line):
            text = "".join(islice(io.StringIO(text), room))
        grid, rest = _grid(text, delimiter), ""
        numbers = np.arange(line, line + len(grid) + 1)
        if '"' in text and len(grid) < text.count("\n"):  # quoted cells hold line breaks
            spans = [delimiter.join(row).split("\n") for row in grid.to_pylist()]
            numbers = np.cumsum([line, *map(len, spans)])
            rest = text.split("\n", numbers[-1] - line)[-1]
            # A stray quote would swallow the rows that follow it.
            least = np.maximum(np.diff(grid.offsets) - 1, 1)
            swallows = [
                sum(part.count(delimiter or _NO_DELIMITER) >= count for part in span) > 1
                for span, count in zip(spans, least, strict=True)
            ]
            if len(stray := numbers[[*swallows, len(rest) > LONGEST]]):
                raise InputError(
                    f'row {stray[0]}: a quote (") opens a cell that runs over the following rows, '
                    "or the cell is too long: close or remove the quote"
                )
        yield Cells.of(grid, numbers[:-1])
        if (line := int(numbers[-1])) + rest.count("\n") > last:
            break
    if rest:
        yield from _split([rest + '"'], delimiter, line, sys.maxsize)


def _grid(text: str, delimiter: str) -> pa.ListArray:
    """The cells of each row that ends in `text`.

    Arrow's CSV parser is fast and knows quotes, but refuses rows of different lengths. So it gets
    the text as one long column, in which a tag shows the last cell of each row:

        a,b      becomes      a
        c                     b<ROW_END>
                              c<ROW_END>
    """
    delimiter = delimiter or _NO_DELIMITER
    if delimiter == " ":  # blanks at the end of a line would count as one more cell
        text = pc.replace_substring_regex(text.replace("\t", " "), " +\n", "\n").as_py()
    column = text.replace("\n", ROW_END + "\n").replace(delimiter, "\n")
    if '"' in column and " " in column:  # after a blank, Arrow would take a quote literally
        column = re.sub(rf'\n +(?="(?!"[^"\n{ROW_END}]))', "\n", column)
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(raw := column.encode()),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(raw) + 1, column_names=["cell"]),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=delimiter == " "),
        pyarrow.csv.ConvertOptions(column_types={"cell": pa.large_string()}),
    )["cell"].chunk(0)
    row_ends = np.flatnonzero(pc.ends_with(cells, ROW_END)) + 1
    if '"' in column and len(cells) < column.count("\n"):  # put back what was between quotes
        cells = pc.replace_substring(cells, "\n", delimiter)
        cells = pc.replace_substring(cells, ROW_END + delimiter, "\n")
    return pa.ListArray.from_arrays(np.r_[0, row_ends], cells)
