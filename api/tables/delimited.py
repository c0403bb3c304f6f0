"""Text files: from bytes to cells.

Arrow's CSV reader takes the regular blocks, and Python's takes those with titles, ragged rows or
line breaks inside quotes. Both keep every cell as text and every row's line number.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import IO

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import (
    DATE,
    VALUE,
    Cells,
    looks,
    number_pattern,
    text_frame,
    usual_look,
)
from bayescurve.tables.options import Options

BLOCK = 1 << 20  # characters
NEAR = 10_000  # lines
_UNUSED = "\x1f"  # the delimiter of a file with one column
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "the file is not a spreadsheet, Parquet, or text in UTF-8, UTF-16 or Windows-1252: "
    "unpack it if it is compressed, or name its encoding with --encoding"
)


def read_text(
    file: IO[bytes], options: Options, notes: list[str], *, single: bool, whole: bool
) -> Iterator[Cells]:
    """The cells of a text file in blocks, of which the first holds the top of the table.

    `single` says that one column would be enough, and `whole` that every byte may be read at once
    to find the encoding.
    """
    encoding = options.encoding or _find_encoding(file.read(-1 if whole else BLOCK), whole, notes)
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} does not fit this file: {error}") from error
    try:
        yield from _cells(text, options, notes, single)
    except UnicodeError as error:
        unfit = f"--encoding {encoding} does not fit this file"
        changed = f"the file starts as {encoding} but changes (name its encoding with --encoding)"
        raise InputError(f"{unfit if options.encoding else changed}: {error}") from error
    finally:
        if not file.closed:
            text.detach()  # or it would close the file


def _cells(text: IO[str], options: Options, notes: list[str], single: bool) -> Iterator[Cells]:
    top = text.readline().removeprefix("\ufeff")
    lines, (first, last) = chain([top], text), options.span

    def read(count: int, skip: int = 0) -> str:
        return "".join(islice(lines, skip, skip + count))

    # Of the rows above the data, only those near either end have a say in the layout.
    line = options.header or (first if options.header == 0 else 1)
    start = first - NEAR if first - line > 2 * NEAR else line
    early = read(NEAR * (start > line), skip=line - 1)
    lead = read(first - start + 1, skip=max(start - line - NEAR, 0))
    blocks = _blocks(text, lead, start, last)
    _, opening = next(blocks, (start, ""))

    stated = re.match(r'"?sep=([\t!#-~])', top)
    delimiter = options.separator or (stated and stated[1])
    if not delimiter:
        sample = opening.split("\n", max(first - 1 - start, 0))[-1][: BLOCK // 4]
        delimiter = find_delimiter(sample, options.mark, single=single)
        if not delimiter and not options.mark and re.search(r"\d,\d", sample):
            notes.append("The file was read as one column; --delimiter comma splits it.")
    frames = [split(part, delimiter, at) for at, part in ((line, early), (start, opening)) if part]
    yield Cells(pd.concat(frames) if frames else pd.DataFrame(), delimiter)
    for at, block in blocks:
        yield Cells(split(block, delimiter, at), delimiter)


def _find_encoding(raw: bytes, whole: bool, notes: list[str]) -> str:
    if not whole:  # the last character may be cut in two
        raw = raw.rstrip(bytes(range(128, 256)))
    # A table has too few words for the library's ranking by language, which takes a UTF-8
    # minus sign for three Windows letters. So it only says which encodings fit.
    fits = charset_normalizer.from_bytes(
        raw, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    match = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if match is None or (top := str(match)[:1000]).count("\0") > len(top) / 4:
        raise InputError(_NOT_TEXT)
    if match.encoding == "cp1252":
        notes.append("The text was read as Windows-1252; --encoding names another.")
    return "utf_8" if match.encoding == "ascii" else match.encoding


def find_delimiter(sample: str, decimal: str | None, *, single: bool) -> str:
    """The delimiter under which the lines look most like rows of values."""
    lines = [line for line in sample.split("\n") if line.strip()][-300:]
    rows = {}
    for delimiter in (";", "|", "\t", ",", " "):
        if any(delimiter in line for line in lines):
            rows[delimiter] = looks([_fields(line, delimiter) for line in lines])
    pairs = {key: sum(row.count(VALUE) > 1 for row in found) for key, found in rows.items()}
    # Commas and blanks also occur inside numbers and dates, so the others take precedence.
    for delimiter in (";", "|", "\t"):
        if pairs.get(delimiter, 0) > max(pairs.values(), default=0) / 2:
            return delimiter
    rows = {"": looks([_fields(line, _UNUSED) for line in lines])} | rows
    best = max(rows, key=lambda key: usual_look(rows[key])[1])
    if not any(VALUE in row for row in rows[best]):
        return max(rows, key=lambda key: sum(len(row.strip()) for row in rows[key]) * (key != " "))
    if best in (",", " "):
        data = [i for i, row in enumerate(rows[best]) if row.count(VALUE) > 1]
        one_name = single and bool(data) and data[0] > 0 and "," not in lines[data[0] - 1]
        whole = number_pattern(",") if best == "," and (one_name or decimal == ",") else DATE
        if data and all(re.fullmatch(whole, lines[i].strip()) for i in data):
            return ""
    return best


def _fields(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
    )
    return [field.strip() for field in next(reader)]


def _blocks(text: IO[str], lead: str, line: int, last: int) -> Iterator[tuple[int, str]]:
    """`lead` and the rest up to row `last`, in pieces that end at a line end outside quotes."""
    while line <= last and (block := lead + text.read(BLOCK) + text.readline()):
        quotes, more, room = block.count('"'), [], csv.field_size_limit()
        while quotes % 2 and room > 0 and (following := text.readline()):
            more.append(following)
            quotes, room = quotes + following.count('"'), room - len(following)
        block, lead = block + "".join(more), ""
        if (count := block.count("\n")) > last - line:
            block = "\n".join(block.split("\n")[: last - line + 1])
        yield line, block
        line += count


def split(block: str, delimiter: str, line: int) -> pd.DataFrame:
    """Whole lines of text, the first of which is `line`, as the `text` of `Cells`."""
    block, delimiter = block.removesuffix("\n"), delimiter or _UNUSED
    if delimiter == " ":
        lines = pc.ascii_trim_whitespace(pc.split_pattern([block], "\n").flatten())
        lines = pc.binary_join(pc.ascii_split_whitespace(lines), " ")
        block = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py()
    count = block.count("\n") + 1
    # Arrow takes a quote after a blank literally.
    if delimiter == " " or ' "' not in block:
        names = [str(j) for j, _ in enumerate(_fields(block.partition("\n")[0] or "-", delimiter))]
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block.encode() + b"\n"),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 30, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
            if len(table) == count:
                return text_frame(table.columns, range(line, line + count))
    return _split_ragged(block, delimiter, line)


def _split_ragged(block: str, delimiter: str, line: int) -> pd.DataFrame:
    lines = io.StringIO(block).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, numbers, done = [], [], 0
    with suppress(csv.Error):  # a cell beyond the reader's limit, which is reported below
        for row in reader:
            if reader.line_num > done + 1:
                # A stray quote would swallow the rows that follow it.
                spanned = lines[done : reader.line_num]
                if sum(part.count(delimiter) >= max(len(row) - 1, 1) for part in spanned) > 1:
                    break
            rows.append(row)
            numbers.append(line + done)
            done = reader.line_num
    if done < len(lines):
        raise InputError(
            f'row {line + done}: a quote (") opens a cell that runs over the following rows, or '
            "the cell is too long: close or remove the quote"
        )
    return text_frame([pa.array(c, pa.large_string()) for c in zip_longest(*rows)], numbers)
