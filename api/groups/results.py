"""Fit some groups and tabulate them: together where that is possible, and otherwise one by one."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from traceback import walk_tb
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import batches, parameters
from bayescurve.analysis.dataset import Axis
from bayescurve.analysis.formatting import counted, named_rows
from bayescurve.analysis.text.overview import PASSED
from bayescurve.fitting import fit
from bayescurve.groups.batching import Block, blocks, is_batched
from bayescurve.groups.kept import Kept
from bayescurve.groups.splitting import Groups
from bayescurve.inputs import input_columns, points
from bayescurve.inputs.columns import as_times
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.task import Task
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.solution import Solution
from bayescurve.models.rows import Rows
from bayescurve.models.spelling import Spelling, spelled
from bayescurve.models.threads import spread
from bayescurve.models.transforms import TRANSFORMS
from bayescurve.request import Request
from bayescurve.result import Fit

GRID = 25


@dataclass(frozen=True)
class Points:
    """Predictions at `x`, or if that is None on a grid over each group's own range."""

    x: Any = None
    prob: float = 0.95


@dataclass(frozen=True, eq=False)
class Job:
    """The keywords of `fit` other than data, what they amount to, and any predictions wanted.

    Where the groups have been fitted together, `member` gives the fit of the one at a position.
    `kept` takes the fits that are made one by one, and gives them back in a later pass.
    Unless the job `describes` the groups, their table says only which of them failed.
    """

    options: Mapping[str, Any]
    request: Request
    spelling: Spelling
    points: Points | None = None
    member: Callable[[int], Fit] | None = None
    kept: Kept | None = None
    describes: bool = True


@dataclass(frozen=True, eq=False)
class Results:
    """A row for each group, and the rows of their predictions; both indexed by label."""

    table: pd.DataFrame
    predictions: pd.DataFrame | None


type Piece = tuple[pd.DataFrame, pd.DataFrame | None]  # both indexed by the group's position
type Singly = Callable[[Groups, list[int], Job], Iterable[Piece]]


def tabulate(groups: Groups, job: Job, singly: Singly | None = None) -> Results:
    """Every group gets its row, if only to say why it failed.

    `singly` may share out the groups that no batch has taken.
    """
    alike = [] if job.member else list(blocks(groups, job.request))
    solved = spread(lambda block: list(_together(block, job)), alike)
    pieces = list(chain.from_iterable(solved))
    left = np.ones(len(groups), bool)
    for table, _ in pieces:
        left[table.index] = False
    positions = np.flatnonzero(left).tolist()
    if known := [g for g in positions if job.kept and groups.labels[g] in job.kept]:
        pieces.append(one_by_one(groups, known, job))
    if new := sorted(set(positions) - set(known)):
        for piece in singly(groups, new, job) if singly else [one_by_one(groups, new, job)]:
            if job.kept and "packed" in piece[0]:
                for g, packed in piece[0].pop("packed").dropna().items():
                    job.kept.add(groups.labels[g], packed)
            pieces.append(piece)
    table = pd.concat([table for table, _ in pieces]).sort_index()
    table["left_out"] = np.diff(groups.starts) - table["n"]
    predictions = stack([own for _, own in pieces])
    if predictions is not None:
        predictions = predictions.sort_index(kind="stable")
        predictions.index = groups.labels.take(predictions.index)
    return Results(table.set_axis(groups.labels), predictions)


def is_checked(asked: Request) -> bool:
    """Whether the table has checks, so that any number of groups may need fits of their own."""
    return asked.open_noise or not is_batched(asked)


def stack(frames: list[pd.DataFrame | None]) -> pd.DataFrame | None:
    present = [frame for frame in frames if frame is not None]
    return pd.concat(present) if present else None


def _together(block: Block, job: Job) -> Iterator[Piece]:
    """A batch that goes wrong is halved, down to the group at fault, which is left for `fit`."""
    try:
        with np.errstate(all="ignore"):
            pieces = list((_law_batches if job.request.law else _polynomials)(block, job))
    except (InputError, np.linalg.LinAlgError):
        if half := len(block.groups) // 2:
            yield from _together(block.take(slice(half)), job)
            yield from _together(block.take(slice(half, None)), job)
    else:
        yield from (piece for piece in pieces if len(piece[0]))


def _law_batches(whole: Block, job: Job) -> Iterator[Piece]:
    from bayescurve.groups import laws

    scale, points = job.request.y_scale, job.points
    for block, found, checks in laws.solved(whole, job.request):
        numbers = {"n": block.rows.n} | laws.numbers(block, found, scale) | checks | _ranges(block)
        table, curve = pd.DataFrame(numbers, block.groups), found.model.curve
        if points is None:
            yield table, None
        else:
            yield (
                table,
                laws.predictions(block, found, _at(block, curve, points), points.prob, scale),
            )


def _ranges(block: Block) -> dict[str, Any]:
    ends = (own(block.rows.x, axis=1, keepdims=True) for own in (np.min, np.max))
    where = dict(zip(("x_min", "x_max"), map(block.decode, ends), strict=True))
    if block.clocks is not None:
        where["x_unit"] = block.clocks.unit[block.groups]
        if block.clocks.origin.dtype.kind == "M":
            where["x_origin"] = block.clocks.origin.take(block.groups)
    return where


def _polynomials(whole: Block, job: Job) -> Iterator[Piece]:
    asked = job.request
    if not asked.open_noise:
        yield _batch(whole, whole.task(asked), job)
        return
    from bayescurve.groups import plain

    for block, task in plain.tasks(whole, asked):
        table, predictions = _batch(block, task, job)
        yield table.assign(noise=task.model.noise.name, checks=PASSED), predictions


def _batch(block: Block, task: Task, job: Job) -> Piece:
    asked, solution = job.request, job.request.engine.solve(task)
    stretch = TRANSFORMS[asked.y_scale].slope(block.rows.y)
    numbers = batches.batch_numbers(solution, task.rows, stretch, asked.engine.seed)
    sound = np.isfinite(numbers["noise_sd"])
    for j in range(numbers["order"].max() + 1):
        sound &= np.isfinite(numbers[f"w{j}"] + numbers[f"w{j}_err"]) | (numbers["order"] < j)
    table = pd.DataFrame({"n": task.rows.n} | numbers | _ranges(block), block.groups)
    if job.points is None:
        return table[sound], None
    predictions = _bands(block, solution, task.rows, job.points, asked.y_scale)
    return table[sound], predictions[sound.repeat(len(predictions) // len(sound))]


def _at(block: Block, curve: Curve, asked: Points) -> Floats:
    """(G, m) where each group is predicted."""
    count = len(block.groups)
    if asked.x is None:
        at = np.broadcast_to(curve.grid(GRID), (count, GRID))
    elif block.clocks is None:
        at = np.tile(points(asked.x, Axis()), (count, 1))
    else:
        times = pd.Index(as_times(input_columns(asked.x, None)[0]))
        each = times.take(np.tile(np.arange(len(times)), count))
        at = block.clocks.encode(each, block.groups.repeat(len(times))).reshape(count, -1)
    return at


def _bands(
    block: Block, solution: Solution, rows: Rows, asked: Points, y_scale: str | None
) -> pd.DataFrame:
    at = _at(block, solution.model.curve, asked)
    bands = batches.batch_bands(solution, rows, at, asked.prob, TRANSFORMS[y_scale])
    columns = {"x": block.decode(at)} | {name: values.ravel() for name, values in bands.items()}
    return pd.DataFrame(columns, block.groups.repeat(at.shape[1]))


def one_by_one(groups: Groups, positions: list[int], job: Job, first: int = 0) -> Piece:
    """A fit for each of these groups, of which `groups` holds those from the position `first`."""
    with spelled(job.spelling):
        return _one_by_one(groups, positions, job, first)


def _one_by_one(groups: Groups, positions: list[int], job: Job, first: int) -> Piece:
    rows: list[dict[str, Any]] = []
    predictions: list[pd.DataFrame | None] = []
    unlabelled = groups.unlabelled
    for g in positions:
        try:
            arguments = groups.arguments(g - first)
            if unlabelled[g - first]:
                labels = arguments["y"].index
                raise InputError(
                    f"the group's label is missing in {counted(len(labels), 'row')} "
                    f"({named_rows(labels)}): fill it in, or leave those rows out"
                )
            row: dict[str, Any] = {}
            if job.member:
                result = job.member(g)
            elif job.kept and (label := groups.labels[g - first]) in job.kept:
                result = job.kept[label]
            else:
                result = fit(**arguments, **{**job.options, "progress": False})
                row |= {"packed": job.kept.pack(result)} if job.kept else {}
            row |= _row(result, job.request) if job.describes else {"n": result.n}
            if job.points is not None:
                own = _predict(result, job.points)
                predictions.append(own.set_axis(np.full(len(own), g)))
        except (InputError, np.linalg.LinAlgError, ArithmeticError) as error:
            # Errors that were raised at one place, by one route, differ only in their rows.
            cause = hash(tuple(line for _, line in walk_tb(error.__traceback__))) % 2**31
            row = {"n": np.nan, "error": str(error), "cause": cause}
        rows.append(row)
    return pd.DataFrame(rows, positions), stack(predictions)


def _row(result: Fit, asked: Request) -> dict[str, Any]:
    fitted, (lower, upper) = result._fitted, result.x_range
    coefficients = result._review.best.coefficients[:, :2]
    has_checks = fitted.pooled is not None or is_checked(asked)
    is_plain = fitted.curve.in_powers and fitted.y_scale == asked.y_scale
    if fitted.law or (fitted.has_open_curve and not is_plain):
        coefficients = coefficients[:0]  # they would not mean what those of other groups do
    row = {"n": result.n} | batches.numbers(fitted.solution, result.noise_sd, coefficients)
    if fitted.law is not None:
        from bayescurve.analysis.checks.law import open_parameters

        # Where the checks are run, one that passes has been through the parameters already.
        is_sound = has_checks and all(
            own.passed for own in result.checks if own.name == "parameters"
        )
        row["undetermined"] = (
            "" if is_sound else " ".join(open_parameters(result._review.case) or ())
        )
        row |= parameters.as_columns(fitted.law.names, result._review.best.coefficients)
    if fitted.single_input:
        row |= {"x_min": lower, "x_max": upper}
    else:
        for j, ends in enumerate(zip(lower, upper, strict=True), 1):
            row |= {f"x{j}_min": ends[0], f"x{j}_max": ends[1]}
    time = {"x_unit": fitted.data.axis.unit, "x_origin": fitted.data.axis.origin}
    row |= {name: value for name, value in time.items() if value is not None}
    if fitted.has_open_curve:
        row |= {"curve": fitted.curve.words, "equation": result.equation()}
    if has_checks:
        row["checks"] = (
            ", ".join(check.name for check in result.checks if not check.passed) or PASSED
        )
    return row if isinstance(fitted.engine, Exact) else row | {"noise": result.noise}


def _predict(result: Fit, asked: Points) -> pd.DataFrame:
    fitted = result._fitted
    x = fitted.data.axis.decode(fitted.grid(GRID)) if asked.x is None else asked.x
    return result.predict(x, asked.prob)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """The columns in their order and with their types, whichever groups came first."""
    of_law = [name.removesuffix("_lower") for name in table.columns if name.endswith("_lower")]
    terms = 0 if of_law else sum(name.startswith("w") for name in table.columns) // 2
    names = ["n", "left_out", *batches.FACTS]
    names += [name for name in table.columns if re.fullmatch(r"x\d*_(min|max)", name)]
    names += [name for name in ("x_unit", "x_origin", "curve", "noise", "checks") if name in table]
    names += [f"w{j}{suffix}" for j in range(terms) for suffix in ("", "_err")]
    names += [name + suffix for name in of_law for suffix in parameters.SUFFIXES]
    names += ["undetermined"] * bool(of_law)
    names += ["equation"] * ("equation" in table)
    whole = dict.fromkeys(("n", "left_out", "order"), "Int64")
    return table.reindex(columns=[*names, "error", "cause"]).astype(whole | {"error": "str"})
