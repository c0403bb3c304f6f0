"""The job `fit --by`: a curve for each group of rows."""

import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bayescurve.analysis.answers.assay import Assay
from bayescurve.analysis.answers.bands import COLUMNS
from bayescurve.analysis.dataset import Provenance
from bayescurve.analysis.text.overview import Overview, summary
from bayescurve.cli import flags, results, terminal
from bayescurve.cli.folder import GROUPS, POPULATION, POPULATION_REPORT, from_file
from bayescurve.groups.many import Fits, plan
from bayescurve.groups.results import Points
from bayescurve.result import Fit
from bayescurve.saving import kinds, netcdf
from bayescurve.saving.atomic import Content, Kind, check_target, why_keep, write_all
from bayescurve.tables import Table, write_csv

# Names of their own, so that these never mix with the results of a single fit in one folder.
OVERVIEW, PREDICTIONS = "overview.html", "group-predictions.csv"


def _headed(columns: str) -> Kind:
    """A table is known by its whole header, so one with a column added is the user's."""
    header = re.compile(rf"(group\d*,)+{columns}\n".encode())
    return Kind("such a table", lambda stream: bool(header.fullmatch(stream.readline(2**16))))


_KINDS = {
    OVERVIEW: kinds.REPORT,
    POPULATION: kinds.FIT,
    POPULATION_REPORT: kinds.REPORT,
    GROUPS: _headed(
        r"n,left_out,order,order_prob,noise_sd,log_evidence,"
        r"(x\d*_(min|max|unit|origin),)+(curve,)?(noise,)?(checks,)?"
        r"((w\d+,w\d+_err,)*|([^,]+,[^,]+_err,[^,]+_lower,[^,]+_upper,)+undetermined,)(equation,)?error"
    ),
    PREDICTIONS: _headed(rf"(x\d*,)+{','.join(COLUMNS)},extrapolated"),
}


def fit(
    args: Namespace,
    table: Table,
    file: Provenance,
    keywords: dict[str, Any],
    points: pd.DataFrame | None,
    out: Path,
    inputs: Sequence[Path | int],
) -> None:
    """Refusals come before the fits, and the result is printed only once it is saved."""
    unwanted = {OVERVIEW, POPULATION_REPORT} if args.no_report else set()
    unwanted |= set() if args.pool else {POPULATION, POPULATION_REPORT}
    names = [name for name in _KINDS if name not in unwanted]

    def check() -> None:
        for name in names:
            check_target(out / name, _KINDS[name], inputs)

    check()
    by, x = list(table.labels), list(table.x)
    keywords = keywords | flags.given(args, ("pool", "share"))
    planned = plan(x, table.y, by=by, data=table.frame, scheduler=args.scheduler, **keywords)
    if sys.stderr.isatty() and not args.no_progress:
        compiles = planned.together and planned.job.request.engine.samples
        terminal.say(f"Fitting the groups{' (slow on the very first run)' * bool(compiles)}…")
    fits, predictions = planned.fit(Points(points))
    assert predictions is not None
    overview = fits._overview(table.notes)

    contents: dict[str, Content] = {
        GROUPS: partial(write_csv, _labelled(overview.table)),
        PREDICTIONS: partial(write_csv, _labelled(predictions)),
    }
    if not args.no_report:
        contents[OVERVIEW] = fits._page(overview).encode()
    population = from_file(fits.population, file, table.notes) if args.pool else None
    if population is not None:
        contents[POPULATION] = netcdf.to_bytes(population._fitted)
    if population is not None and not args.no_report:
        from bayescurve.analysis.report import render

        contents[POPULATION_REPORT] = render(population._review).encode()
    description = _json(overview, fits, population) if args.json else _text(overview, population)
    check()  # again, as files may have arrived meanwhile
    # What an earlier run wrote beside these would pass for a part of this one.
    stale = [out / name for name in unwanted if not why_keep(out / name, _KINDS[name], inputs)]
    write_all({out / name: contents[name] for name in names}, stale)
    terminal.show(description)
    terminal.say(f"Wrote {', '.join(names)} in {out}")


def _labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """With the labels first, under names that no column of a result has."""
    levels = frame.index.nlevels
    names = ["group"] if levels == 1 else [f"group{j + 1}" for j in range(levels)]
    return frame.rename_axis(names).reset_index()


def _text(overview: Overview, population: Fit | None) -> str:
    return summary(overview) + (f"\n\n{population.summary()}" if population else "")


def _json(overview: Overview, fits: Fits, population: Fit | None) -> str:
    table, pooled = overview.table, {}
    if population is not None:
        pooled["population"] = results.facts(population, Assay(population._fitted))
        pooled["spread"] = fits.spread.to_dict("index")
    return results.as_json_line(
        x=overview.axis.names,
        y=overview.y_name,
        by=list(table.index.names),
        fitted=len(overview.fitted),
        failed=len(table) - len(overview.fitted),
        unusual=[{"group": g, "why": why} for g, why in overview.unusual["why"].items()],
        groups=[
            {"group": label} | row
            for label, row in zip(table.index, table.to_dict("records"), strict=True)
        ],
        notes=overview.notes,
        **pooled,
    )
