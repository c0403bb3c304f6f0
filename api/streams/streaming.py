"""`fit_stream`: one fit of rows that are read once and never all held."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import Axis
from bayescurve.inputs import checked
from bayescurve.models.curves.curve import Curve, require_spread
from bayescurve.models.errors import InputError
from bayescurve.models.linear.reduction import Streamed
from bayescurve.models.rows import Rows
from bayescurve.models.spelling import option
from bayescurve.options import is_earlier_fit, with_defaults
from bayescurve.progress import progress_bar
from bayescurve.request import curve_kind, noise_kinds, request, seed
from bayescurve.result import Fit
from bayescurve.solving import solve
from bayescurve.streams import tally
from bayescurve.streams.spool import Spool
from bayescurve.streams.tally import Plan, Tally, joined, merge, take

BATCH = 2**19  # rows that wait to be merged together
MOST_WAITING = 256  # blocks, however small

# Runs a job on the tally of each block of a table that has been read once, and joins their lists.
type Again = Callable[[Callable[[Tally], list[Any]]], list[Any]]


def fit_stream(chunks: Iterable[Any], *, x_range: Any = None, **options: Any) -> Fit:
    """Fit blocks of rows that are read once, in constant memory, with the answer of `fit`.

    Unless the curve and the noise are both given, the rows wait in a temporary file meanwhile.

    Every row counts in the posterior. Of more than 100,000 rows a seeded sample of about that many
    is kept, for `residuals`, the checks, the plots, `idata` and `model`.

    Parameters
    ----------
    chunks
        An iterable of `(x, y)` or `(x, y, sigma)`, each as for `fit`, of any sizes and in any
        order. Rows are numbered from 0 over the whole stream.
    x_range
        `(lower, upper)` for `basis="spline"`, whose knots are placed before any row is read.
    **options
        The keywords of `fit`, where `sigma` is one number. `progress` also counts the blocks.

    Raises
    ------
    InputError
        As `fit` does, and for what needs all rows at once: `x_sigma`, `sigma_mode="extra"` and a
        covariance matrix.
    """
    data, sigma = options.pop("data", None), options.get("sigma")
    plan = make_plan(options, x_range)
    if data is not None or (sigma is not None and np.ndim(sigma)):
        raise InputError("a stream's rows come in its blocks: yield (x, y) or (x, y, sigma)")
    if plan.needs_range != (x_range is not None):
        raise InputError(
            "a stream's basis='spline' and x_range=(lower, upper) go together: knots are placed "
            "before the rows are read, and other bases follow the rows"
        )
    if not isinstance(chunks, Iterable) or isinstance(chunks, str | pd.DataFrame):
        raise InputError(f"chunks must yield (x, y) blocks, but is a {type(chunks).__name__}")

    def tallies(advance: Callable[[float], None]) -> Iterator[Tally]:
        start = 0
        for count, block in enumerate(chunks):
            if not isinstance(block, tuple | list) or len(block) not in (2, 3):
                raise InputError(f"block {count} is not (x, y) or (x, y, sigma): yield tuples")
            if len(block) == 3 and sigma is not None:
                raise InputError("sigma is given both as a keyword and in a block: give it once")
            x, y, own = (*block, sigma)[:3]
            yield (part := take(x, y, own, plan.options["seed"], start, start))
            start += len(part.kept) + part.missing
            advance(count + 1)

    total = len(chunks) if isinstance(chunks, Sized) else None
    with closing(Spool()) as spool:
        with progress_bar("Reading blocks", total, shown=plan.options["progress"]) as advance:
            gathered = gather(spooled(tallies(advance), spool, plan), plan)
        return finish(gathered, plan, spool.map)


def needs_all_rows(keywords: Mapping[str, Any]) -> str | None:
    """The first of these keywords of `fit` that cannot be served from an R factor."""
    basis = curve_kind(keywords.get("basis") or "polynomial")
    needs = {
        option("basis", basis.name): basis.priors is not Curve.priors,
        f"an earlier fit as {option('prior')}": is_earlier_fit(keywords.get("prior")),
        option("x_sigma"): keywords.get("x_sigma") is not None,
        option("sigma_mode", "extra"): keywords.get("sigma_mode") == "extra",
    }
    return next((name for name, found in needs.items() if found), None)


def make_plan(keywords: Mapping[str, Any], x_range: Any = None) -> Plan:
    """From some keywords of `fit`, whose defaults fill in the rest."""
    options = with_defaults(keywords)
    noise_kinds(options["noise"])  # refused before any row is read
    if needy := needs_all_rows(keywords):
        raise InputError(
            f"{needy} needs all rows at once, so it cannot go with rows that are read in blocks: "
            "leave it out, or fit data that are in memory"
        )
    if x_range is not None and np.shape(x_range) != (2,):
        raise InputError(f"x_range must be (lower, upper), not {x_range!r}")
    seed(options)
    return Plan(options | {"sigma": None}, x_range)


def spooled(parts: Iterable[Tally], spool: Spool, plan: Plan) -> Iterator[Tally]:
    """The same rows, which are also kept in `spool` if the fit may need them again."""
    for batch in batches(parts):
        whole = joined(batch)
        batch.clear()
        if not plan.takes_one_pass:
            spool.add(replace(whole, kept=whole.kept.drop(columns="lot").reset_index(drop=True)))
        yield whole


def gather(parts: Iterable[Tally], plan: Plan) -> Tally:
    """Merge tallies as they come, a batch at a time."""
    waiting: list[Tally] = []
    for batch in batches(parts):
        waiting = [merge(waiting + batch, plan)]
        batch.clear()
    if not waiting:
        raise InputError("there are no blocks: a generator can be read only once")
    return waiting[0]


def batches(parts: Iterable[Tally]) -> Iterator[list[Tally]]:
    """Neighbours that together are worth a merge."""
    batch: list[Tally] = []
    rows = 0
    for part in parts:
        batch.append(part)
        if (rows := rows + len(part.kept)) >= BATCH or len(batch) >= MOST_WAITING:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def fit_rereadable(read: Callable[[Plan], Tally], plan: Plan, again: Again) -> Fit:
    """Fit a table that `read` can tally again, so that a spline's range need not be stated."""
    if plan.needs_range:
        survey = read(make_plan({"order": 0, "noise": "gaussian", "seed": plan.options["seed"]}))
        if survey.reduced is None:
            return finish(survey, plan, again)
        plan = replace(plan, x_range=(survey.kept[0].min(), survey.kept[0].max()))
    return finish(read(plan), plan, again)


def finish(gathered: Tally, plan: Plan, again: Again) -> Fit:
    """The fit of all the rows in a tally. If it holds every one, that is the fit in memory."""
    data = checked(gathered.dataset())
    if gathered.missing > len(data.left_out) or gathered.reduced is not None:
        data = replace(data, missing=gathered.missing)
    asked = request(data, plan.options, tally.ends_of(data, plan))
    require_spread(asked.model.curve)
    if gathered.reduced is not None:
        streamed = Streamed(tally.with_spare_orders(asked.model.curve), gathered.reduced)
        blocks = partial(_each_block, again, data.axis, asked.y_scale)
        rows = replace(asked.rows, log_jacobian=gathered.log_jacobian, streamed=streamed)
        asked = replace(asked, rows=rows if plan.takes_one_pass else replace(rows, blocks=blocks))
        data = replace(data, streamed=streamed)
    return solve(data, asked)


def _each_block(
    again: Again, axis: Axis, y_scale: str | None, job: Callable[[Rows], list[Any]]
) -> list[Any]:
    """`Rows.blocks`: x counts on the axis of the whole table, and y is on the fitted scale."""

    def of_block(block: Tally) -> list[Any]:
        return job(block.dataset(axis).numbers.transformed(y_scale)) if len(block.kept) else []

    return again(of_block)
