"""The data among a file's rows.

The table runs from the first row that may be a reading to the last. Whatever lies outside (titles,
settings, padding, totals, remarks) is skipped. Inside, only comments, subtotals and repeats of the
heading are, so any other text there is refused as a faulty value. Every skipped row gets a note,
and so do rows that are kept though they are labelled like totals, or lie at an end and differ.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.models.arrays import Flags, Ints
from bayescurve.models.errors import InputError
from bayescurve.tables import cells as c
from bayescurve.tables.cells import ABSENT, BLANK, CENSORED, FAULTY, VALUE, WORD, Cells, matches
from bayescurve.tables.choice import Choice
from bayescurve.tables.layout import Layout

_SUBTOTAL = r"(?i:sub[- ]?totals?|zwischensumme|sous-total)\W*"
_TOTAL = (
    r"(?i:(?:grand )?(?:totaa?l[es]?|sum|summe|(?:ins)?gesamt\w*|ergebnis|mean|average|avg|median"
    rf"|mittelwert|durchschnitt|somme|moyenne|trend|{_SUBTOTAL}))\W*"
)
_STATISTIC = r"(?i:min|max|minimum|maximum|n|count|sd|std|std?\.? ?dev|stabw|all|overall|annual)\W*"
_FEW = 8  # the most rows that are likely to be statistics, settings or replicates
_EDGE = 50  # the rows that show the habits of a table near either end


def data_rows(
    blocks: Iterable[c.Block], layout: Layout, choice: Choice, notes: list[str], is_open: bool
) -> Iterator[Cells]:
    """The data in each block. The last is searched for a footer, if --rows leaves the end open."""

    def skip(cells: Cells, which: Flags, place: str) -> Cells:
        notes.extend(_note(cells[which], f"skipped {place}"))
        return cells[~which]

    readings = partial(_readings, layout=layout, choice=choice)
    for k, (cells, is_last) in enumerate(blocks):
        is_last &= is_open
        if choice.labels:  # a whole row after a # may be a group such as "#ff0000"
            hidden = cells[cells.comments() & matches(cells.column(0), r"#\S.*")]
            why = "may be a comment or a group's row: put a space after its #, or drop the #"
            hidden.refuse([set(choice.letters(look)) == {VALUE} for look in hidden.looks], why)
        if k == 0:
            start = int(cells.rows.searchsorted(layout.first))
            top = cells[: start + _search(cells[start:], 1, readings)]
            cells, header = cells[len(top) :], layout.header or np.inf
            skip(top, top.rows < header, "above the table")
            skip(top, top.rows > header, "below the column names")
            # Not the readings that --rows has left above the table, which later ones may equal.
            worded = [r != layout.usual and (WORD in r or FAULTY in r) for r in top.looks]
            heading = top[np.logical_or(top.rows == header, worded)]
        cells = skip(cells, cells.comments(labelled=0 not in layout.valued), "as comments")
        alike, subtotals, totals, closing = _totals(cells, layout, choice)
        cells = skip(cells, np.isin(cells.rows, subtotals), "as subtotals")
        if is_last and len(rest := cells[~np.isin(cells.rows, closing)]):
            end = rest.rows[-1 - _search(rest, -1, readings)]
            # What follows a total may be "CV" and its like, or more samples.
            tail = cells[: cells.rows.searchsorted(end) + 1][-_FEW:]
            is_named = WORD in tail.looks[-1][: layout.valued[0] + 1]
            _doubt(cells, np.intersect1d(totals, tail.rows if is_named else end), "a total")
            cells = skip(cells, cells.rows > end, "below the table")
        cells = skip(cells, _repeats(cells, heading, layout.valued[0]), "for repeating the heading")
        if cells.delimiter is not None:
            notes += _check_widths(cells, layout)
        notes += _note(cells[np.isin(cells.rows, alike)], "counted as data, but labelled as totals")
        for step in [1] * (k == 0) + [-1] * is_last if len(cells) else ():
            notes += _question(cells, step, layout, choice)
        yield cells


def _edge(cells: Cells, step: int, size: int) -> Cells:
    """The first rows, or with `step` -1 the last, from the end inwards."""
    return cells[:size] if step > 0 else cells[: -size - 1 : -1]


def _search(cells: Cells, step: int, test: Callable[[Cells], Any]) -> int:
    """How many rows at that end fail the `test`; 0 if all do."""
    for size in (4, c.SAMPLE, len(cells) + 1):  # the search seldom goes far
        if len(found := np.flatnonzero(test(_edge(cells, step, size))[: size - 1])):
            return int(found[0])
    return 0


def _readings(edge: Cells, layout: Layout, choice: Choice) -> list[bool]:
    """Which rows, from an end inwards, may be readings, if only faulty or missing ones."""

    def may_be(look: str, inner: str, is_apart: bool, is_padding: bool) -> bool:
        chosen, j = choice.letters(look), len(look) - len(look.lstrip())
        if set(chosen) == {VALUE} or CENSORED in chosen:
            return True
        if len(chosen) == 1:  # then only its place tells a remark from a faulty value
            return chosen != BLANK and not (chosen == WORD and (is_apart or look == inner))
        is_label = j in layout.valued and look[j] == WORD and (j,) != choice.y
        if is_label or chosen[0] == BLANK or (is_padding and not {WORD, FAULTY} & {*chosen}):
            return False
        starts_alike = j == layout.lead == layout.valued[0]
        is_faulty = starts_alike and look[j] == FAULTY and BLANK not in chosen
        return is_faulty or VALUE in chosen or {*chosen} - {BLANK} == {ABSENT}

    steps = np.diff(edge.rows, append=edge.rows[-1:])
    # Padding is a lone cell, or at the bottom the same incomplete row again and again.
    is_padding = (edge.counts == 1) | (edge.lines().duplicated(keep=False) & (steps.sum() < 0))
    return list(map(may_be, edge.looks, [*edge.looks[1:], ""], abs(steps) > 1, is_padding))


def _totals(cells: Cells, layout: Layout, choice: Choice) -> list[Ints]:
    """Four sets of rows, by their labels.

    Those like totals, as "Total P", which may name a sample; the sure subtotals, as "A Total" after
    A; the totals; and the totals and statistics that may close the table.
    """
    marks, valued = np.zeros((4, len(cells)), dtype=bool), layout.valued
    # A label stands left of the last chosen column, or in a column of words.
    others = set(range(len(layout.names))) - set(valued) | set(range(max(1, *choice.columns)))
    for j in sorted(others.difference(*choice.x) if choice.y else others)[:5]:
        like = matches(label := cells.column(j), rf"(?:.*\W)?{_TOTAL}(?:\W.*)?|{_STATISTIC}")
        if like.any() and not like.all():
            once = ~label.duplicated(keep=False)  # a repeated label names a group
            group = label.str.replace(rf"^{_TOTAL} | {_TOTAL}$", "", regex=True)
            closes = (group == label.mask(label == "").ffill().shift()) & (group != label)
            total = once & matches(label, _TOTAL)
            # "Max" or "N" may name a sample, unless among totals or in a column of numbers.
            statistic = once & matches(label, _STATISTIC)
            closing = (total | (statistic & (total.any() or j in valued))) & (j <= valued[0])
            like &= once | ~matches(label, r"(?i:n|std)\W*")  # nitrogen, and standards
            marks |= [like, matches(label, _SUBTOTAL) | (closes & once), total, closing]
    return [cells.rows[mark] for mark in marks]


def _repeats(cells: Cells, heading: Cells, j: int) -> Flags:
    found: Flags = cells.column(j).isin(heading.column(j)).to_numpy(copy=True)
    found[found] = cells[found].lines().isin(heading.lines())
    return found


def _check_widths(cells: Cells, layout: Layout) -> list[str]:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    width, is_spaced = len(layout.names), cells.delimiter == " "
    wrong, short = cells.counts > width, cells.counts <= max(layout.valued)
    rest = cells[wrong].lines(width)
    # A remark is harmless. Where blanks separate, it needs no # but must hold no number.
    is_remark = matches(rest, "#.*") & ~matches(rest, c.MISSING)
    is_remark |= is_spaced & ~matches(rest, rf"(?:.* )?(?:{c.NUMBER}|{c.TIME})(?: .*)?")
    # A stray comma also leaves an empty cell, where the last column may be empty.
    may_slip = cells.delimiter == "," and wrong.any() and (cells.column(width - 1) == "").any()
    wrong[wrong] = ~is_remark & (may_slip | (rest != ""))
    for at in np.flatnonzero(wrong | (short & is_spaced)).tolist():
        raise InputError(
            f"row {cells.rows[at]} has {cells.counts[at]} cell(s) where the table has {width} "
            f"({cells.excerpt(at)}): write NA for a missing value and quote a cell that holds the "
            "delimiter, or say where the table lies with --delimiter, --header or --rows"
        )
    if cells.delimiter == ",":  # it may also spill into a column that most rows do not reach
        long = cells[cells.counts > layout.count]
        is_cut = matches(long.lines(), r"(?:.* )?[-+]?\d+ (?:\d+|\d{3}\.\d+)(?: .*)?")
        why = "may hold a number with a comma: quote it, or give all rows as many cells"
        long.refuse(is_cut & matches(long.column(layout.count), c.NUMBER), why)
    return _note(cells[short], "ended early, so the last cells count as missing")


def _question(cells: Cells, step: int, layout: Layout, choice: Choice) -> list[str]:
    """Name the first rows, or with `step` -1 the last, if they are unlike those further in."""

    def copies(edge: Cells) -> pd.Series:
        return pd.concat(map(edge.column, choice.columns), axis=1).duplicated()

    # Equal rows at the very end count as one.
    run = 1 + _search(cells, step, lambda edge: ~copies(edge).iloc[1:])
    edge = _edge(cells, step, run - 1 + _EDGE)[run - 1 :]
    count, why = _unlike(edge, layout, choice)
    if step > 0 and not layout.header and str(len(cells) - 1) in cells.row(0):
        count, why = 1, "the number of the rows below it"
    if step < 0 and run > _FEW and (count or not copies(edge).any()):
        _doubt(cells, cells.rows[-run:], f"padding, as it comes {run:,} times")
    odd = _edge(cells, step, count and run - 1 + count)[::step]
    return _note(odd, f"counted as data, with {why} (--rows leaves rows out)")


def _unlike(edge: Cells, layout: Layout, choice: Choice) -> tuple[int, str]:
    """How many of the first rows break a habit that all the others keep, and how."""
    text = [edge.column(j).str.replace(",", ".") for j in choice.columns]
    values = np.transpose([pd.to_numeric(column, errors="coerce") for column in text]) * 1.0
    values[np.isinf(values)] = np.nan
    is_whole = np.transpose([matches(column, r"[1-9]\d*") for column in text])
    far, most = np.zeros(len(edge), dtype=bool), min(4, len(edge) - 3)
    for k in range(1, most + 1):
        step = np.abs(np.diff(values[k:], axis=0)).max(axis=0)
        away = np.abs(values[:k] - values[k]) / np.where(step > 0, step, np.nan)
        # Tenfold dilutions lie 10 steps away. A setting tends to be whole, and unrelated to x.
        is_setting = is_whole[:k] & ~is_whole[k:].any(axis=0) & (away > 3 * np.fmax(away[:, :1], 1))
        far[:k] |= ((away > 20) | is_setting).any(axis=1).all()
    is_label = layout.lead not in choice.columns and (layout.lead,) not in choice.labels
    labels = edge.column(layout.lead).where([is_label] * len(edge), "")
    kinds = 2 * matches(labels, r".*\d.*") + matches(labels, r".*\pL.*")  # with digits, letters
    signs, gaps = np.sign(np.diff(values[:, 0])), np.abs(np.diff(edge.rows)) > 1
    before_gap = gaps.cumsum() - gaps < gaps.sum()
    for odd, limit, why in (
        (kinds != kinds[-1], most, "a label of another kind than the others"),
        (labels != labels.iloc[-1], most, "a label of another kind than the others"),
        (far, most, "values far from all the others"),
        (signs * np.nansum(signs) < 0, min(1, most - 1), "an x out of the others' order"),
        (before_gap, min(_FEW, len(edge) // 2 - 1), "a gap to the other rows"),
    ):
        if 0 < (count := int(odd.sum())) <= limit and all(odd[:count]):
            return count, why
    return 0, ""


def _doubt(cells: Cells, rows: Ints, what: str) -> None:
    for row in rows:
        remedy = f"leave it out with --rows :{row - 1}, or keep it with --rows :{cells.rows[-1]}"
        cells.refuse(cells.rows == row, f"may be {what}: {remedy}")


def _note(cells: Cells, what: str) -> list[str]:
    """A sentence on these rows, if any, which quotes the first and more that hold numbers."""
    if not len(rows := cells.rows):
        return []
    listed = f"{'Rows' if len(rows) > 1 else 'Row'} {', '.join(map(str, rows[:5]))}"
    if rows[-1] - rows[0] == len(rows) - 1 > 0:
        listed = f"Rows {rows[0]} to {rows[-1]}"
    elif len(rows) > 5:
        listed = f"{len(rows):,} rows from {rows[0]} to {rows[-1]}"
    shown = [i for i, look in enumerate(cells[:100].looks) if not i or VALUE in look]
    quotes = list(dict.fromkeys(map(cells.excerpt, shown)))
    return [f"{listed} {what}: {', '.join(quotes[:3])}{', …' if len(quotes) > 3 else '.'}"]
