"""`fit` on Dask collections: blocks are reduced where they lie, and merged in a tree."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, batched
from typing import Any

import numpy as np

from bayescurve.cluster import is_lazy, require
from bayescurve.inputs import column_name
from bayescurve.inputs.columns import RowError
from bayescurve.models.errors import InputError
from bayescurve.progress import progress_bar
from bayescurve.result import Fit
from bayescurve.streams.streaming import fit_rereadable, make_plan
from bayescurve.streams.tally import Plan, Tally, merge, take

BRANCHES = 8
APART = 2**40  # the positions of blocks whose lengths are unknown, for drawing the sample


def fit_lazy(x: Any, y: Any, data: Any, sigma: Any, keywords: Mapping[str, Any]) -> Fit:
    """Fit on whichever scheduler Dask is set to use. `keywords` are the rest of those of `fit`."""
    plan = make_plan(keywords)
    if is_lazy(data) and all(map(_is_name, (x, y))) and (_is_name(sigma) or _is_constant(sigma)):
        blocks, starts = _partitions(x, y, sigma, data), None
    else:
        blocks, starts = _blocks([_look_up(column, data) for column in (x, y, sigma)])
    return fit_rereadable(partial(_tally, blocks, starts), plan, partial(_again, blocks))


def _is_name(key: Any) -> bool:
    """Whether this names a column, or several."""
    several = isinstance(key, list | tuple) and len(key) > 0
    return all(isinstance(name, str) for name in (key if several else [key]))


def _is_constant(sigma: Any) -> bool:
    return not is_lazy(sigma) and np.ndim(sigma) == 0


def _look_up(key: Any, data: Any) -> Any:
    if isinstance(key, str):
        return data[column_name(key, data)]
    if _is_name(key):
        names = [column_name(name, data) for name in key]
        if not hasattr(data, "columns"):
            raise InputError("give several lazy inputs as one Dask frame, or as an (N, D) array")
        return data[names]
    return key


def _blocks(columns: list[Any]) -> tuple[list[Sequence[Any]], Sequence[int] | None]:
    """The delayed x, y and sigma of each block, and the blocks' starts where those are known.

    Rows pair up by position. Dask's own ways to join columns go by the index, and shuffle the rows
    that share a label.
    """
    x, y, sigma = columns
    stated = not _is_constant(sigma)
    columns = [x, y, sigma] if stated else [x, y]
    if not all(map(is_lazy, columns)):
        raise InputError("x, y and any column of sigmas must all be Dask collections, or none")
    if stated and sigma.ndim == 2 and sigma.shape[1] > 1:
        raise InputError("a covariance matrix ties all rows together: compute() the data first")
    starts = None
    if all(hasattr(column, "chunks") for column in columns):
        if any(column.ndim not in (1, 2) for column in columns):
            raise InputError("a Dask array must have the shape (N,) or (N, D)")
        lengths = [column.shape[0] for column in columns]
        if not np.isnan(lengths).any():
            if len(set(lengths)) > 1:
                raise InputError(f"the columns differ in length: they have {lengths} rows")
            columns = [column.rechunk({0: y.chunks[0]}) for column in columns]
            starts = list(accumulate(y.chunks[0], initial=0))
    elif _have_the_same_ends(columns):
        cuts = y.divisions
        columns = [c if c.divisions == cuts else c.repartition(divisions=cuts) for c in columns]
    whole_rows = [c.rechunk({1: -1}) if hasattr(c, "chunks") and c.ndim > 1 else c for c in columns]
    # Optimised one by one, columns of one source would each read it again, and cut it anew.
    pieces = [column.to_delayed(optimize_graph=False) for column in whole_rows]
    pieces = [piece.ravel() if isinstance(piece, np.ndarray) else piece for piece in pieces]
    if len(counts := {len(piece) for piece in pieces}) > 1:
        raise InputError(
            f"the columns are cut into different numbers of blocks ({sorted(counts)}), so their "
            "rows cannot be paired: take them from one frame"
        )
    return [(*block, sigma)[:3] for block in zip(*pieces, strict=True)], starts


def _have_the_same_ends(columns: list[Any]) -> bool:
    """Whether all are sorted by labels of one range, so that they can be cut alike in order."""
    is_sorted = all(getattr(column, "known_divisions", False) for column in columns)
    return is_sorted and len({(c.divisions[0], c.divisions[-1]) for c in columns}) == 1


def _partitions(x: Any, y: Any, sigma: Any, frame: Any) -> list[Sequence[Any]]:
    """The blocks of named columns of one frame, of which Dask then reads no others."""
    if not isinstance(y, str):
        raise InputError(f"y must be one column, not {y!r}")
    x = x if isinstance(x, str) else list(x)
    names = [*([x] if isinstance(x, str) else x), y, *([sigma] if isinstance(sigma, str) else [])]
    needed = frame[[column_name(name, frame) for name in dict.fromkeys(names)]]
    return [
        (part[x], part[y], part[sigma] if isinstance(sigma, str) else sigma)
        for part in needed.to_delayed()
    ]


def _tally(blocks: list[Sequence[Any]], starts: Sequence[int] | None, plan: Plan) -> Tally:
    delayed = require().delayed
    # Bound here, the plan is not searched by Dask for collections, nor taken apart.
    leaf, branch = delayed(partial(_leaf, plan)), delayed(partial(merge, plan=plan))
    level = leaves = [leaf(j, starts and starts[j], *block) for j, block in enumerate(blocks)]
    while len(level) > 1:
        level = [branch(list(group)) for group in batched(level, BRANCHES)]
    gathered: Tally = _watched(level[0], leaves) if plan.options["progress"] else level[0].compute()
    return gathered


def _again(blocks: list[Sequence[Any]], job: Callable[[Tally], list[Any]]) -> list[Any]:
    """The job's results for every block, worked out where the block lies."""
    dask = require()
    leaf = dask.delayed(lambda x, y, sigma: job(take(x, y, sigma, 0, 0, None)))
    return [own for found in dask.compute(*(leaf(*block) for block in blocks)) for own in found]


def _watched(root: Any, leaves: Sequence[Any]) -> Any:
    """Compute with a progress bar. A cluster takes no callbacks: its dashboard shows more."""
    is_local = require().config.get("scheduler", None) != "dask.distributed"
    keys, done = {leaf.key for leaf in leaves}, set()
    with progress_bar("Reading blocks", len(keys), shown=is_local) as advance:

        def finished(key: Any, *_: Any) -> None:
            done.update(keys & {key})
            advance(len(done))

        with require("dask.callbacks").Callback(posttask=finished):
            return root.compute()


def _leaf(plan: Plan, number: int, start: int | None, x: Any, y: Any, sigma: Any) -> Tally:
    position = number * APART if start is None else start
    try:
        return merge([take(x, y, sigma, plan.options["seed"], position, start)], plan)
    except RowError as error:
        if start is not None:
            raise
        # The labels of a Dask frame often start again in each partition.
        raise RowError(f"partition {number}: {error}") from error
