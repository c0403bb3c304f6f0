"""The data among a block's rows: without comments and footer, and each with its cells in place."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from bayescurve.models.errors import InputError
from bayescurve.tables.cells import MISSING, TEXT, VALUE, Cells, looks, matches
from bayescurve.tables.layout import Layout, comments, excerpt, note_skipped, row_list

FOOTER = 50  # closing rows in which totals and remarks are looked for
_TOTAL = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt\w*|mean|average|avg|mittelwert|durchschnitt"
    r"|median|somme|moyenne)\W*"
)
_STATISTIC = re.compile(r"(?i)(?:min|max|minimum|maximum|n|count|sd|std?\.? ?dev|std|stabw)\W*")


def data_rows(cells: Cells, layout: Layout, notes: list[str], *, last: bool) -> pd.DataFrame:
    """The data among a block's rows. A footer is looked for only in the `last` block."""
    text = cells.text.loc[layout.first :]
    if text.shape[1] < layout.width:  # a later block whose rows all end early
        text = text.reindex(columns=range(layout.width)).astype("str")
    if (remarks := comments(text, labelled=0 not in layout.valued)).any():
        note_skipped(text[remarks], "as comments", notes)
        text = text[~remarks]
    if last and (footer := _footer(text.tail(FOOTER), layout.valued)):
        note_skipped(text.tail(footer), "below the table", notes)
        text = text.iloc[:-footer]
    if cells.delimiter is not None:
        _check_widths(text, layout, cells.delimiter, notes)
    return text.reindex(columns=range(layout.width)).astype("str")


def refuse_hidden_groups(cells: Cells, layout: Layout, kept: pd.Index, start: int) -> None:
    """Where rows are grouped, a whole row after a # may be a group such as "#ff0000"."""
    text = cells.text.loc[start:]
    text = text[text[0].str.match(r"#\S", na=False) & ~text.index.isin(kept)]
    others = [j for j in layout.valued if j]
    for row, look in zip(text.index, looks(text) if len(text) else [], strict=True):
        if others and all(look[j : j + 1] == VALUE for j in others):
            raise InputError(
                f"row {row} ({excerpt(text.loc[row])}) may be a comment or a group's row: delete "
                "it or put a space after its #, or else take the # out of the label"
            )


def _footer(text: pd.DataFrame, valued: tuple[int, ...]) -> int:
    """How many closing rows are totals or remarks."""
    cells, look = text.fillna("").to_numpy().tolist(), looks(text)
    seen = Counter(cell for row in cells for cell in set(row))
    after_gap = np.diff(text.index, prepend=text.index[:1]) > 1
    start, has_total, doubtful = len(cells), False, False
    for i in reversed(range(1, len(cells))):
        labels = [cell for cell in cells[i] if seen[cell] == 1]  # a repeated one names a group
        over = [look[i][j] for j in valued]
        leads = 0 <= look[i].find(TEXT) <= valued[0]
        if any(map(_TOTAL.fullmatch, labels)):
            if not leads and set(over) == {VALUE}:
                raise InputError(
                    f"row {text.index[i]} ({excerpt(text.iloc[i])}) may be a total: leave it out "
                    f"with --rows :{text.index[i] - 1}, or keep it with --rows :{text.index[-1]}"
                )
            has_total, doubtful = True, False
        elif leads and any(map(_STATISTIC.fullmatch, labels)):
            doubtful |= not has_total  # "Max" or "N" may name a sample, unless among totals
        elif VALUE in look[i] or TEXT not in over:
            break
        elif all(re.search(r"\w", cells[i][j]) for j in valued):
            doubtful = True  # words in every column may be a faulty reading, unless set apart
        doubtful &= not (after_gap[i] and VALUE not in look[i])
        if not doubtful:
            start = i
    return len(cells) - start


def _check_widths(text: pd.DataFrame, layout: Layout, delimiter: str, notes: list[str]) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    width, last_value = layout.width, max(layout.valued)
    counts = text.notna().sum(axis=1).to_numpy()
    wrong = counts > width
    if wrong.any():
        beyond = text.loc[wrong].iloc[:, width:].fillna("")
        harmless = matches(beyond[width], "#.*") & ~matches(beyond[width], MISSING)
        if delimiter == " ":  # a closing remark of several words
            harmless |= np.array([last_value < width and VALUE not in row for row in looks(beyond)])
        # A stray comma also leaves an empty cell, where the last column may be empty.
        elif delimiter != "," or (text[width - 1] != "").all():
            harmless |= (beyond == "").all(axis=1).to_numpy()
        wrong[wrong] = ~harmless
    short = counts <= last_value
    if delimiter == " ":
        wrong |= short
    if wrong.any():
        at = int(wrong.argmax())
        raise InputError(
            f"row {text.index[at]} has {counts[at]} cell(s) where the table has {width} "
            f"({excerpt(text.iloc[at])}): write NA for a missing value and quote a cell that "
            "holds the delimiter, or say where the table lies with --delimiter, --header or --rows"
        )
    if short.any():
        notes.append(f"{row_list(text.index[short])} ended early: the last cells count as missing.")
