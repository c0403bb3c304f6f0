"""The data among a file's rows.

The table runs from the first row that may be a reading to the last. Whatever lies outside (titles,
settings, padding, totals, remarks) is skipped. Inside, only comments, subtotals and repeats of the
heading are, so any other text there is refused as a faulty value. Every skipped row gets a note,
and so do rows that are kept though they are labelled like totals, or lie at an end and differ.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescurve.models.arrays import Flags, Ints
from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.cells import ABSENT, BLANK, CENSORED, FAULTY, VALUE, WORD, Cells
from bayescurve.tables.choice import Choice
from bayescurve.tables.layout import Layout

_SUBTOTAL = r"(?i:sub[- ]?totals?|zwischensumme|sous-total)\W*"
_TOTAL = (
    r"(?i:(?:grand )?(?:totaa?l[es]?|sum|summe|(?:ins)?gesamt\w*|ergebnis|mean|average|avg|median"
    rf"|mittelwert|durchschnitt|somme|moyenne|trend|{_SUBTOTAL}))\W*"
)
_STATISTIC = r"(?i:min|max|minimum|maximum|count|sd|std?\.? ?dev|stabw|all|overall|annual)\W*"
_FEW = 8  # the most rows that are likely to be statistics, settings or replicates
_EDGE = 50  # the rows that show the habits of a table near either end


@dataclass(eq=False)
class Rows:
    """Takes block after block of a file, and returns its data."""

    layout: Layout
    choice: Choice
    notes: list[str]
    heading: Cells | None = None  # the rows of words above the data, once those have begun

    def __call__(self, cells: Cells, *, last: bool) -> Cells:
        """A footer is looked for only in the `last` block."""
        layout, is_first = self.layout, self.heading is None
        if self.choice.labels:
            self._refuse_hidden_groups(cells[cells.comments() & (cells.rows > layout.header)])
        if self.heading is None:
            body = cells[cells.rows >= layout.first]
            top = cells[: len(cells) - len(body) + self._margin(body, 1)]
            # Not the readings that --rows has left above the table, which later ones may equal.
            is_other = [
                r.rstrip() != layout.usual and bool({WORD, FAULTY} & {*r}) for r in top.looks
            ]
            self.heading = top[np.logical_or(top.rows == layout.header, is_other)]
            header = layout.header or np.inf
            self._skip(top, top.rows < header, "above the table")
            self._skip(top, top.rows > header, "below the column names")
            cells = cells[len(top) :]
        cells = self._skip(cells, cells.comments(labelled=0 not in layout.valued), "as comments")
        sure, alike = self._totals(cells)
        doubtful, cells = cells.rows[alike], self._skip(cells, sure, "as subtotals")
        if last:
            cells = self._skip(cells, np.arange(len(cells)) >= self._end(cells), "below the table")
        cells = self._skip(cells, self._repeats(cells, self.heading), "for repeating the heading")
        if cells.delimiter is not None:
            self._check_widths(cells)
        self._say(cells, np.isin(cells.rows, doubtful), "counted as data, but labelled as totals")
        for step in [1] * is_first + [-1] * last if len(cells) else ():
            self._question(cells, step)
        return cells

    def _chosen(self, look: str) -> list[str]:
        return [look[j : j + 1] or BLANK for pick in self.choice.picks for j in pick]

    def _may_be(self, look: str, is_repeated: bool) -> bool:
        """Whether a row may be a reading, if only a faulty or missing one."""
        chosen, j = self._chosen(look), len(look) - len(look.lstrip())
        if set(chosen) == {VALUE} or CENSORED in chosen or len(chosen) == 1:
            return chosen != [BLANK]  # in one column, nothing tells a remark from a faulty value
        is_label = j in self.layout.valued and look[j] == WORD and (j,) != self.choice.y
        is_padding = len(look) == 1 or (is_repeated and set(chosen) <= {VALUE, BLANK, ABSENT})
        if is_label or is_padding or chosen[0] == BLANK:
            return False  # a word in place of a number, a lone cell, the same gap again, or no x
        starts_alike = j == self.layout.lead == self.layout.valued[0]
        is_faulty = starts_alike and look[j] == FAULTY and BLANK not in chosen
        return is_faulty or VALUE in chosen or set(chosen) - {BLANK} == {ABSENT}

    def _margin(self, cells: Cells, step: int) -> int:
        """How many of the first rows, or with `step` -1 the last, are no readings; 0 for all."""
        for size in (_EDGE, c.SAMPLE, len(cells)):  # the search seldom goes far
            edge = cells[np.arange(len(cells))[::step][:size]]
            rows = edge.grid.to_pylist()
            for k, look in enumerate(edge.looks[: size - (size < len(cells))]):
                if self._may_be(look, step < 0 and rows[max(k - 1, 0) : k + 2].count(rows[k]) > 1):
                    return k
        return 0

    def _end(self, cells: Cells) -> int:
        """The position after the last reading. Totals look like readings, but for their labels."""
        end = len(cells) - self._margin(cells, -1)
        start = max(end - _EDGE, 0)
        tail, end = cells[start : end + _FEW], end - start
        words = pd.Series(tail.grid.values, pc.list_parent_indices(tail.grid), "str")
        words = words.drop_duplicates(keep=False)  # a repeated label names a group
        totals = set(words.index[c.matches(words, _TOTAL)])
        statistics = set(words.index[c.matches(words, _STATISTIC + r"|(?i:n|std)\W*")])
        readings = 0
        for at in range(end - 1, 0, -1):
            look = tail.looks[at]
            leads = 0 <= look.find(WORD) <= self.layout.valued[0]
            if at in totals and (readings or not leads):
                raise _doubt(cells, start + at, "a total")
            # "Max" or "N" may name a sample, unless among totals or in a column of numbers.
            is_sure = totals or look.find(WORD) in self.layout.valued
            # A lone word may be a faulty reading, unless a blank row sets it apart.
            is_word = VALUE not in look and WORD in self._chosen(look)
            is_apart = is_word and tail.rows[at] > tail.rows[at - 1] + 1
            if at in totals or (at in statistics and leads and is_sure) or is_apart:
                end = end if readings else at
            elif self._may_be(look, False) and not is_word:
                readings += 1  # or "CV" and its like, if a total is still to come
                if not leads or readings == _FEW:
                    break
        return start + end

    def _totals(self, cells: Cells) -> tuple[Flags, Flags]:
        """Sure subtotals, as "A Total" after A, and all rows labelled like them, as "Total P"."""
        chosen, (sure, alike) = sum(self.choice.picks, ()), np.zeros((2, len(cells)), dtype=bool)
        for j in [j for j in range(len(self.layout.names)) if j not in chosen][:3]:  # labels lead
            like = c.matches(label := cells.column(j), rf"(?:.*\W)?{_TOTAL}(?:\W.*)?|{_STATISTIC}")
            if like.any() and not like.all():
                group = label.str.replace(rf"^{_TOTAL} | {_TOTAL}$", "", regex=True)
                closes = (group == label.mask(label == "").ffill().shift()) & (group != label)
                sure |= c.matches(label, _SUBTOTAL) | (closes & ~label.duplicated(False)).to_numpy()
                alike |= like
        return sure, alike

    def _repeats(self, cells: Cells, heading: Cells) -> Flags:
        known, j = set(map(_words, heading.grid.to_pylist())), self.layout.valued[0]
        found: Flags = cells.column(j).isin(heading.column(j)).to_numpy(copy=True)
        found[found] = [_words(row) in known for row in cells[found].grid.to_pylist()]
        return found

    def _question(self, cells: Cells, step: int) -> None:
        """Name the first rows, or with `step` -1 the last, if they are unlike those further in."""
        chosen, inward = [pick[0] for pick in self.choice.picks], np.arange(len(cells))[::step]
        same = [column == column[inward[0]] for column in (cells.column(k).array for k in chosen)]
        # Equal rows at the very end count as one.
        run = max(int(np.r_[np.all(same, axis=0)[::step], False].argmin()), 1)
        edge, j = cells[inward[run - 1 :][:_EDGE]], self.layout.lead
        rows = [row + [""] * len(self.layout.names) for row in edge.grid.to_pylist()]
        text = [tuple(row[k].replace(",", ".") for k in chosen) for row in rows]
        is_label = j not in sum(self.choice.picks + self.choice.labels, ())
        count, why = _unlike(text, [row[j] for row in rows] * is_label)
        gaps = np.flatnonzero(np.abs(np.diff(edge.rows)) > 1) + 1
        if not count and len(gaps) == 1 and gaps[0] <= min(_FEW, len(edge) // 2 - 1):
            count, why = int(gaps[0]), "a gap to the other rows"
        if step > 0 and not self.layout.header and str(len(cells) - 1) in cells.row(0):
            count, why = 1, "the number of the rows below it"
        if step < 0 and run > _FEW and (count or len(set(text)) == len(text)):
            raise _doubt(cells, len(cells) - run, f"padding, as it comes {run:,} times")
        odd = np.sort(inward[: run - 1 + count if count else 0])
        self._say(cells, odd, f"counted as data, with {why} (--rows leaves rows out)")

    def _skip(self, cells: Cells, which: Flags, place: str) -> Cells:
        """The other rows."""
        self._say(cells, which, f"skipped {place}")
        return cells[~which] if which.any() else cells

    def _say(self, cells: Cells, which: Flags | Ints, what: str) -> None:
        """A note on some rows, if any, which quotes the first and more that hold numbers."""
        if len(rows := cells.rows[which]):
            first = cells[which][:100]
            shown = [i for i, look in enumerate(first.looks) if not i or VALUE in look]
            quotes = list(dict.fromkeys(_excerpt(first.row(i)) for i in shown))
            more = ", …" if len(quotes) > 3 else "."
            self.notes.append(f"{_row_list(rows)} {what}: {', '.join(quotes[:3])}{more}")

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
        width, is_spaced = len(self.layout.names), cells.delimiter == " "
        wrong, short = cells.counts > width, cells.counts <= max(self.layout.valued)
        if wrong.any():
            blank = pa.scalar(" ", pa.large_string())
            rest = pc.binary_join(pc.list_slice(cells.grid.filter(wrong), width), blank)
            # A remark is harmless. Where blanks separate, it needs no # but must hold no number.
            is_remark = c.matches(rest, "#.*") & ~c.matches(rest, c.MISSING + " *")
            is_remark |= is_spaced & ~c.matches(rest, rf"(?:.* )?(?:{c.NUMBER}|{c.TIME})(?: .*)?")
            # A stray comma also leaves an empty cell, where the last column may be empty.
            may_slip = cells.delimiter == "," and (cells.column(width - 1) == "").any()
            wrong[wrong] = ~is_remark & (may_slip | ~c.matches(rest, " *"))
        if (wrong := wrong | (short & is_spaced)).any():
            at = int(wrong.argmax())
            raise InputError(
                f"row {cells.rows[at]} has {cells.counts[at]} cell(s) where the table has {width} "
                f"({_excerpt(cells.row(at))}): write NA for a missing value and quote a cell that "
                "holds the delimiter, or say where the table lies with --delimiter, --header or "
                "--rows"
            )
        self._say(cells, short, "ended early, so the last cells count as missing")


def _unlike(text: list[tuple[str, ...]], labels: list[str]) -> tuple[int, str]:
    """How many of the first rows break a habit that all the others keep, and how."""
    values = pd.to_numeric(np.ravel(text), errors="coerce").astype(float).reshape(len(text), -1)
    values[np.isinf(values)] = np.nan
    is_whole = np.strings.isdecimal(text) & (values != 0)
    kinds = [(bool(re.search(r"\d", s)), bool(re.search(r"[^\W\d]", s))) for s in labels]
    for k in range(min(4, len(values) - 3), 0, -1):
        if any(len(set(habit[k:])) == 1 and habit[k] not in habit[:k] for habit in (kinds, labels)):
            return k, "a label of another kind than the others"
        step = np.abs(np.diff(values[k:], axis=0)).max(axis=0)
        away = np.abs(values[:k] - values[k]) / np.where(step > 0, step, np.nan)
        # Tenfold dilutions lie 10 steps away. A setting tends to be whole, and unrelated to x.
        is_setting = is_whole[:k] & ~is_whole[k:].any(axis=0) & (away > 3 * np.fmax(away[:, :1], 1))
        if ((away > 20) | is_setting).any(axis=1).all():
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


def _row_list(rows: Ints) -> str:
    """Row numbers as the start of a sentence."""
    if rows[-1] - rows[0] == len(rows) - 1 > 0:
        return f"Rows {rows[0]} to {rows[-1]}"
    if len(rows) <= 5:
        return f"{'Rows' if len(rows) > 1 else 'Row'} {', '.join(map(str, rows))}"
    return f"{len(rows):,} rows from {rows[0]} to {rows[-1]}"


def _words(row: list[str]) -> str:
    return " ".join(filter(None, row))


def _excerpt(row: list[str]) -> str:
    return repr(line if len(line := _words(row)) <= 50 else line[:49] + "…")
