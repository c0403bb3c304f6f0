"""`fit` on a file that is read in blocks."""

from argparse import Namespace
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from bayescurve import cluster
from bayescurve.models.errors import InputError
from bayescurve.progress import progress_bar
from bayescurve.result import Fit
from bayescurve.streams import streaming
from bayescurve.streams.spool import Spool
from bayescurve.streams.tally import Plan, Tally, merge, take
from bayescurve.tables import Source, Table, is_large, read_blocks

IN_FLIGHT = 8  # batches on a cluster at once, which bounds the memory here and there


def wanted(args: Namespace, source: Source) -> bool:
    """Whether to read in blocks: a large file or a cluster, and a model that allows it."""
    needy = streaming.needs_all_rows(vars(args))
    needy = "--covariance" if args.covariance else "--no-stream" if args.no_stream else needy
    if needy and args.scheduler is not None:
        raise InputError(f"{needy} needs all rows in one place, so it cannot go with --scheduler")
    return not needy and (args.scheduler is not None or is_large(source))


def opening(source: Source, request: Mapping[str, Any]) -> Table:
    """The first block with an x, which shows the columns and whether x is time."""
    with closing(read_blocks(source, **request)) as blocks:
        return next(table for table, _ in blocks if table.frame[table.x[0]].notna().any())


def fit(
    source: Source,
    request: Mapping[str, Any],
    keywords: Mapping[str, Any],
    scheduler: str | None,
) -> tuple[Fit, tuple[str, ...]]:
    """The fit, and the reader's notes."""
    notes: list[str] = []

    def tallies(seed: int) -> Generator[Tally]:
        start = 0
        with progress_bar("Reading", 1.0, shown=keywords["progress"]) as advance:
            for table, done in read_blocks(source, **request):
                frame, sigma = table.frame, keywords.get("sigma")
                sigma = frame[table.extra["sigma"]] if "sigma" in table.extra else sigma
                yield take(frame[list(table.x)], frame[table.y], sigma, seed, start, None)
                start, notes[:] = start + len(frame), table.notes
                advance(done)

    def read(plan: Plan) -> Tally:
        with closing(tallies(plan.options["seed"])) as blocks:
            parts = streaming.spooled(blocks, spool, plan)
            reduced = parts if client is None else _on_cluster(client, parts, plan)
            return streaming.gather(reduced, plan)

    with cluster.joined(scheduler) as client, closing(Spool()) as spool:
        fitted = streaming.fit_rereadable(read, streaming.make_plan(keywords), spool.map)
    return fitted, tuple(notes)


def _on_cluster(client: Any, parts: Iterable[Tally], plan: Plan) -> Iterator[Tally]:
    """Reduce batches on the workers, which need no access to the file."""
    futures: deque[Any] = deque()
    for batch in streaming.batches(parts):
        # Rows in the task itself can be sent again if a worker dies; scattered ones cannot.
        with cluster.require().config.set(
            {"distributed.admin.large-graph-warning-threshold": "1GB"}
        ):
            futures.append(client.submit(partial(merge, batch, plan), pure=False))
        if len(futures) >= IN_FLIGHT:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()
