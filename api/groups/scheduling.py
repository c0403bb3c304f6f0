"""Where the groups are fitted: here a part at a time, or spread over the workers of a cluster."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayescurve import cluster
from bayescurve.groups.results import (
    Job,
    Piece,
    Results,
    is_checked,
    one_by_one,
    stack,
    tabulate,
    tidy,
)
from bayescurve.groups.splitting import Groups, groups, label_names
from bayescurve.models.errors import InputError
from bayescurve.progress import progress_bar

PART_ROWS = 1_000_000
SENT_ROWS = 100_000  # Dask warns of a task above 10 MB
WORTH_PROCESSES, GROUPS_A_TASK = 40, 5  # a process takes about as long to start as ten fits
PARTS_A_THREAD = 4  # so that a slow part does not keep the other workers waiting


@dataclass(frozen=True, eq=False)
class LazyGroups:
    """A long Dask frame, and the names of its columns as the keywords of `groups`."""

    frame: Any
    names: dict[str, Any]

    @property
    def by(self) -> list[str]:
        return label_names(self.names["by"]) or []

    def example(self) -> Groups:
        """The first rows, which show what the columns hold."""
        for partition in self.frame.partitions:
            if len(rows := partition.head(1000)):
                return groups(data=rows, **self.names)
        raise InputError("there is no row with a value for both x and y")

    def of(self, label: Any) -> Groups:
        """The rows of one group, which takes a pass over the frame."""
        rows = self.frame
        for name, value in zip(self.by, label if len(self.by) > 1 else [label], strict=True):
            rows = rows[rows[name] == value]
        return groups(data=rows.compute(), **self.names)


def lazy_groups(frame: Any, names: dict[str, Any]) -> LazyGroups:
    """Only the columns in use are kept, as all of them travel between the workers."""
    used: list[str] = []
    for role, value in names.items():
        own = label_names(value)
        if own is None and (role in ("x", "y", "by") or np.ndim(value)):
            raise InputError(f"with a Dask frame, {role} must be the name of one of its columns")
        used += own or []
    if unknown := [name for name in used if name not in frame.columns]:
        raise InputError(
            f"there is no column {unknown[0]!r}; the columns are {list(frame.columns)}"
        )
    return LazyGroups(frame[list(dict.fromkeys(used))], names)


def run(source: Groups | LazyGroups, job: Job, scheduler: str | None) -> Results:
    """The results of all groups."""
    with cluster.joined(scheduler) as client:
        if isinstance(source, LazyGroups):
            return _shuffled(source, job)
        if client is None:
            return _joined([tabulate(part, job, _singly) for part in _parts(source, 1)])
        threads = sum(client.nthreads().values())
        parts = _parts(source, max(PARTS_A_THREAD * threads, source.starts[-1] // SENT_ROWS))
        # Each part travels within its task, so that it can be run again if its worker dies.
        futures = [client.submit(tabulate, part, job, pure=False) for part in parts]
        return _joined(client.gather(futures))


def _singly(whole: Groups, positions: list[int], job: Job) -> Iterator[Piece]:
    """Batches use threads. Single fits spend their time in Python, so many get processes."""
    if job.member or not is_checked(job.request) or len(positions) < WORTH_PROCESSES:
        yield one_by_one(whole, positions, job)
        return
    from joblib import Parallel, delayed

    parts = list(map(list, batched(positions, GROUPS_A_TASK)))
    found = Parallel(-1, return_as="generator")(
        delayed(one_by_one)(whole.part(own[0], own[-1] + 1), own, job, own[0]) for own in parts
    )
    with progress_bar("Fitting", len(parts), shown=job.request.engine.progress) as advance:
        for done, results in enumerate(found, 1):
            advance(done)
            yield results


def _parts(whole: Groups, least: int) -> Iterator[Groups]:
    """Runs of whole groups with about as many rows each."""
    rows = whole.starts[-1]
    cuts = np.linspace(0, rows, max(least, -(-rows // PART_ROWS)) + 1)
    for first, stop in pairwise(np.unique(np.searchsorted(whole.starts, cuts)).tolist()):
        yield whole.part(first, stop)


def _shuffled(source: LazyGroups, job: Job) -> Results:
    dask = cluster.require()
    partitions = source.frame.shuffle(on=source.by).to_delayed()
    tasks = [dask.delayed(_partition)(rows, source.names, _Sealed(job)) for rows in partitions]
    results = _joined([part for parts in dask.compute(*tasks) for part in parts])
    with suppress(TypeError):  # labels of mixed types have no order
        predictions = results.predictions
        predictions = None if predictions is None else predictions.sort_index(kind="stable")
        return Results(results.table.sort_index(), predictions)
    return results


class _Sealed:
    """Dask takes dataclasses apart in search of lazy values; it passes this on as it is."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _partition(rows: pd.DataFrame, names: dict[str, Any], sealed: _Sealed) -> list[Results]:
    if not len(rows):
        return []
    return [tabulate(part, sealed.job) for part in _parts(groups(data=rows, **names), 1)]


def _joined(parts: list[Results]) -> Results:
    table = tidy(pd.concat([part.table for part in parts]))
    return Results(table, stack([part.predictions for part in parts]))
