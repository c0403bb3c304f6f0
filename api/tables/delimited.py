"""Text files: from bytes to cells.

Arrow's CSV reader takes the regular blocks, and Python's takes those with titles, ragged rows or
line breaks inside quotes. Both keep every cell as text and every row's line number.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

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
_UNUSED = "\x1f"  # the delimiter of a file with one column
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_NOT_TEXT = (
    "the file is not a spreadsheet, Parquet, or text in UTF-8, UTF-16 or Windows-1252: "
    "unpack it if it is compressed, or name its encoding with --encoding"
)


def read_text(raw: bytes, options: Options, notes: list[str], *, single: bool) -> Cells:
    """The cells of a text file. `single` says that one column would be enough."""
    text = _decode(raw, options.encoding, notes)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    stated = re.match(r'"?sep=([\t!#-~])', text)
    first, last = options.span
    if last < len(text):
        text = "\n".join(text.split("\n", last)[:last])
    delimiter = options.separator or (stated and stated[1])
    if not delimiter:
        sample = text.split("\n", min(max(first - 2, 0), len(text)))[-1][: BLOCK // 4]
        delimiter = find_delimiter(sample, options.mark, single=single)
        if not delimiter and not options.mark and re.search(r"\d,\d", sample):
            notes.append("The file was read as one column; --delimiter comma splits it.")
    line = options.header or (first if options.header == 0 else 1)
    frames = []
    for block in _blocks(text.split("\n", min(line - 1, len(text)))[-1]):
        frames.append(split(block, delimiter, line))
        line += block.count("\n")
    return Cells(pd.concat(frames) if frames else pd.DataFrame(), delimiter)


def _decode(raw: bytes, encoding: str | None, notes: list[str]) -> str:
    try:
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff")
        # A table has too few words for the library's ranking by language, which takes a UTF-8
        # minus sign for three Windows letters. So it only says which encodings fit.
        fits = charset_normalizer.from_bytes(
            raw, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        match = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding))
        text = str(match)
    except (LookupError, ValueError) as error:
        unfit = f"--encoding {encoding} does not fit this file: {error}"
        raise InputError(unfit if encoding else _NOT_TEXT) from error
    if text.count("\0", 0, 1000) > min(len(text), 1000) / 4:
        raise InputError(_NOT_TEXT)
    if match.encoding == "cp1252":
        notes.append("The text was read as Windows-1252; --encoding names another.")
    return text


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


def _blocks(text: str) -> Iterator[str]:
    """Pieces that end at a line end outside quotes."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        quotes = text.count('"', start, end)
        while quotes % 2 and (closing := text.find('"', end)) >= 0:
            stop = text.find("\n", closing) + 1 or len(text)
            quotes, end = quotes + text.count('"', end, stop), stop
        yield text[start:end]
        start = end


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
