"""The data among a file's rows.

The table runs from the first row that may be a reading to the last. Whatever lies outside (titles,
settings, padding, totals, remarks) is skipped. Inside, only comments and repeats of the heading
are, so any other text there is refused as a faulty value. Every skipped row gets a note, and so do
rows at either end that are kept though they are unlike the rest.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.cells import ABSENT, BLANK, CENSORED, FAULTY, VALUE, WORD, Cells
from bayescurve.tables.choice import Choice
from bayescurve.tables.layout import Layout

_TOTAL = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt\w*|mean|average|avg|mittelwert|durchschnitt"
    r"|median|somme|moyenne|trend)\W*"
)
_STATISTIC = re.compile(r"(?i)(?:min|max|minimum|maximum|n|count|sd|std?\.? ?dev|std|stabw)\W*")
_FEW = 8  # the most rows that are likely to be statistics, settings or replicates


@dataclass(eq=False)
class Rows:
    """Takes block after block of a file, and returns its data."""

    layout: Layout
    choice: Choice
    notes: list[str]
    heading: Cells | None = None  # the rows of words above the data, once those have begun

    def __call__(self, cells: Cells, *, last: bool) -> Cells:
        """A footer is looked for only in the `last` block."""
        layout, given, is_first = self.layout, cells, self.heading is None
        if self.heading is None:
            body = cells[cells.rows >= layout.first]
            first = body.rows[next((i for i, r in enumerate(_looks(body)) if self._may_be(r)), 0)]
            top = cells[cells.rows < first]
            self.heading = top[list(map(self._is_heading, top.rows, top.looks))]
            self._skip(top, top.rows < (layout.header or first), "above the table")
            self._skip(top, top.rows > (layout.header or first), "below the column names", 3)
            cells = cells[len(top) :]
        comments = cells.comments(labelled=0 not in layout.valued)
        if self.choice.labels:
            self._refuse_hidden_groups(given[given.comments() & (given.rows > layout.header)])
        cells = self._skip(cells, comments, "as comments")
        if last:
            footer = np.arange(len(cells))[::-1] < self._footer(cells)
            cells = self._skip(cells, footer, "below the table", 3)
        cells = self._skip(cells, self._repeats(cells, self.heading), "for repeating the heading")
        if cells.delimiter is not None:
            self._check_widths(cells)
        for step in [1] * is_first + [-1] * last:
            self._question(cells, step)
        return cells

    def _chosen(self, look: str) -> list[str]:
        return [look[j : j + 1] or BLANK for pick in self.choice.picks for j in pick]

    def _may_be(self, look: str) -> bool:
        """Whether a row may be a reading, if only a faulty or missing one."""
        chosen, j = self._chosen(look), len(look) - len(look.lstrip())
        if set(chosen) == {VALUE} or CENSORED in chosen or len(chosen) == 1:
            return chosen != [BLANK]  # in one column, nothing tells a remark from a faulty value
        is_label = j in self.layout.valued and look[j] == WORD and (j,) != self.choice.y
        if is_label or chosen[0] == BLANK:
            return False  # a word in place of a number, or no x
        starts_alike = j == self.layout.lead == self.layout.valued[0]
        is_faulty = starts_alike and look[j] == FAULTY and BLANK not in chosen
        return is_faulty or VALUE in chosen or set(chosen) - {BLANK} == {ABSENT}

    def _is_heading(self, number: int, look: str) -> bool:
        """Not a reading that --rows has left above the table, which a later one may equal."""
        is_reading = set(self._chosen(look)) == {VALUE} and look.find(WORD) != self.layout.valued[0]
        return number == self.layout.header or (not is_reading and bool({WORD, FAULTY} & set(look)))

    def _footer(self, cells: Cells) -> int:
        """How many closing rows are remarks, padding or totals."""
        seen = Counter(cell for row in cells[-50:].grid.to_pylist() for cell in set(row))
        count, doubtful, has_total, is_above_data = 0, False, False, False
        for at, look in zip(range(len(cells) - 1, 0, -1), _looks(cells, -1), strict=False):
            row, number, chosen = cells.row(at), cells.rows[at], set(self._chosen(look))
            labels = [cell for cell in row if seen[cell] == 1]  # a repeated one names a group
            leads = 0 <= look.find(WORD) <= self.layout.valued[0]
            if any(map(_TOTAL.fullmatch, labels)):
                is_full = all(look[j : j + 1] == VALUE for j in self.layout.valued)
                if (is_full and not leads) or (is_above_data and leads):
                    raise _doubt(cells, at, "a total")
                doubtful, has_total = False, True
            elif not self._may_be(look):
                pass
            elif leads and any(map(_STATISTIC.fullmatch, labels)):
                # "Max" or "N" may name a sample, unless among totals or in a column of numbers.
                doubtful |= not has_total and look.find(WORD) not in self.layout.valued
            elif leads and chosen == {VALUE} and len(cells) - at <= _FEW:
                is_above_data = True  # or above "CV" and its like, if a total is still to come
            elif VALUE not in look and WORD in chosen:
                doubtful = True  # a lone word may be a faulty reading, unless it is set apart
            elif not {VALUE} < chosen <= {VALUE, BLANK, ABSENT}:
                break
            elif len(row) > 1 and cells.grid[at - 1 : at + 2].to_pylist().count(row) == 1:
                break  # a reading with a gap; padding is a lone cell, or the same row again
            doubtful &= not (number - cells.rows[at - 1] > 1 and VALUE not in look)
            count = count if doubtful or is_above_data else len(cells) - at
        return count

    def _repeats(self, cells: Cells, heading: Cells) -> Flags:
        known, j = set(map(_words, heading.grid.to_pylist())), self.layout.valued[0]
        found: Flags = cells.column(j).isin(heading.column(j)).to_numpy(copy=True)
        found[found] = [_words(row) in known for row in cells[found].grid.to_pylist()]
        return found

    def _question(self, cells: Cells, step: int) -> None:
        """Name the first rows, or with `step` -1 the last, if they are unlike those further in."""
        if not len(cells):
            return
        chosen, inward = [pick[0] for pick in self.choice.picks], np.arange(len(cells))[::step]
        same = [column == column.iloc[inward[0]] for column in map(cells.column, chosen)]
        # Equal rows at the very end count as one.
        run = max(int(np.r_[np.all(same, axis=0)[::step], False].argmin()), 1)
        edge, j = cells[inward[run - 1 :][:50]], self.layout.lead
        text = [edge.column(k).str.replace(",", ".") for k in chosen]
        values = np.transpose([pd.to_numeric(column, errors="coerce") for column in text])
        is_label = j not in sum(self.choice.picks + self.choice.labels, ())
        count, why = _unlike(values, edge.column(j).fillna("").tolist() * is_label)
        if step < 0 and run > _FEW and (count or len(set(zip(*text, strict=True))) == len(edge)):
            raise _doubt(cells, len(cells) - run, f"padding, as it comes {run:,} times")
        if count:
            odd = cells[np.sort(inward[: run - 1 + count])]
            self.notes.append(
                f"{_row_list(odd.rows)} counted as data, with {why}: {_excerpt(odd.row(0))}. "
                "--rows leaves out settings, padding and results."
            )

    def _skip(self, cells: Cells, which: Flags, place: str, quoted: int = 1) -> Cells:
        """The other rows. A note quotes the first skipped one, and more that hold numbers."""
        if not which.any():
            return cells
        first = cells[which][:100]
        shown = [i for i, look in enumerate(first.looks) if not i or VALUE in look]
        excerpts = list(dict.fromkeys(_excerpt(first.row(i)) for i in shown))
        more = ", …" if len(excerpts) > quoted > 1 else "."
        rows = _row_list(cells.rows[which])
        self.notes.append(f"{rows} skipped {place}: {', '.join(excerpts[:quoted])}{more}")
        return cells[~which]

    def _refuse_hidden_groups(self, comments: Cells) -> None:
        """Where rows are grouped, a whole row after a # may be a group such as "#ff0000"."""
        hidden = comments[c.matches(comments.column(0), r"#\S.*")]
        for at, look in enumerate(hidden.looks):
            if {look[j : j + 1] for j in self.layout.valued if j} == {VALUE}:
                raise InputError(
                    f"row {hidden.rows[at]} ({_excerpt(hidden.row(at))}) may be a comment or a "
                    "group's row: put a space after its #, or take the # out of the label"
                )

    def _check_widths(self, cells: Cells) -> None:
        """Refuse rows whose cells may have slipped into the wrong columns."""
        width, last_value = len(self.layout.names), max(self.layout.valued)
        wrong, short = cells.counts > width, cells.counts <= last_value
        long = cells[wrong]
        # A stray comma also leaves an empty cell, where the last column may be empty.
        may_slip = cells.delimiter == "," and len(long) and (cells.column(width - 1) == "").any()
        harmless = c.matches(long.column(width), "#.*") & ~c.matches(long.column(width), c.MISSING)
        for at, look in enumerate(long.looks):
            harmless[at] |= look[width:].isspace() and not may_slip
            # Where blanks separate, a closing remark may have several words.
            harmless[at] |= cells.delimiter == " " and look.rfind(VALUE) < width > last_value
        wrong[wrong] = ~harmless
        if (wrong := wrong | (short & (cells.delimiter == " "))).any():
            at = int(wrong.argmax())
            raise InputError(
                f"row {cells.rows[at]} has {cells.counts[at]} cell(s) where the table has {width} "
                f"({_excerpt(cells.row(at))}): write NA for a missing value and quote a cell that "
                "holds the delimiter, or say where the table lies with --delimiter, --header or "
                "--rows"
            )
        if short.any():
            rows = _row_list(cells.rows[short])
            self.notes.append(f"{rows} ended early: the last cells count as missing.")


def _unlike(values: Floats, labels: list[str]) -> tuple[int, str]:
    """How many of the first rows break a habit that all the others keep, and how."""
    kinds = [(bool(re.search(r"\d", s)), bool(re.search(r"[^\W\d]", s))) for s in labels]
    for k in range(min(4, len(values) - 3), 0, -1):
        outer, inner = values[:k], values[k:]
        if len(set(kinds[k:])) == 1 and kinds[k] not in kinds[:k]:
            return k, "a label of another kind than the others"
        low, high = inner.min(axis=0), inner.max(axis=0)
        # Tenfold dilutions lie 9 ranges apart.
        is_far = (np.maximum(low - outer, outer - high) > 20 * (high - low)) & (high > low)
        if is_far.any(axis=1).all():
            return k, "values far from all the others"
    first, *others = np.sign(np.diff(values[:, 0], append=values[-1, 0]))
    moves = [step for step in others if step]
    is_unordered = len(moves) > 3 and set(moves) == {-first}
    return int(is_unordered), "an x out of the others' order"


def _doubt(cells: Cells, at: int, what: str) -> InputError:
    return InputError(
        f"row {cells.rows[at]} ({_excerpt(cells.row(at))}) may be {what}: leave it out with "
        f"--rows :{cells.rows[at] - 1}, or keep it with --rows :{cells.rows[-1]}"
    )


def _looks(cells: Cells, step: int = 1) -> Iterator[str]:
    """Row by row, or backwards, for a search that seldom goes far."""
    start, order = 0, np.arange(len(cells))[::step]
    while start < len(cells):
        yield from cells[order[start : (start := 4 * start + 4)]].looks


def _row_list(rows: Ints) -> str:
    """Row numbers as the start of a sentence."""
    if len(rows) == 1:
        return f"Row {rows[0]}"
    if rows[-1] - rows[0] == len(rows) - 1:
        return f"Rows {rows[0]} to {rows[-1]}"
    if len(rows) <= 5:
        return f"Rows {', '.join(map(str, rows))}"
    return f"{len(rows):,} rows from {rows[0]} to {rows[-1]}"


def _words(row: list[str]) -> str:
    return " ".join(filter(None, row))


def _excerpt(row: list[str]) -> str:
    return repr(line if len(line := _words(row)) <= 50 else line[:49] + "…")
