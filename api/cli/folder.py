"""The folder of results that `fit` writes, always as one consistent set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from bayescurve.analysis.answers.assay import Assay
from bayescurve.analysis.answers.bands import COLUMNS
from bayescurve.analysis.dataset import Provenance
from bayescurve.cli.cores import Job, shared
from bayescurve.models.errors import InputError
from bayescurve.result import Fit
from bayescurve.saving import kinds, netcdf
from bayescurve.saving.atomic import Content, check_target, why_keep, write_all
from bayescurve.tables import write_csv

REPORT, FIT, PREDICTIONS, PICTURE = "report.html", "fit.nc", "predictions.csv", "fit.png"
GROUPS, POPULATION, POPULATION_REPORT = "groups.csv", "population.nc", "population.html"
DRAWN = {REPORT: kinds.REPORT, PICTURE: kinds.PICTURE}


def default_folder(source: str) -> Path:
    """In the current directory, named after the input; with "-fit" where a file has that name."""
    stem = "stdin" if source == "-" else Path(source).stem.strip(". ") or "results"
    return Path(f"{stem}-fit" if Path(stem).is_file() else stem)


def saved_fit(name: str) -> Path:
    """The file meant by the name of a saved fit or of its folder. Of groups, the population's."""
    if not Path(name).is_dir():
        return Path(name)
    found = [Path(name, own) for own in (FIT, POPULATION) if Path(name, own).exists()]
    if len(found) > 1:
        raise InputError(f"{name} holds both {FIT} and {POPULATION}: name one of them")
    if not found and Path(name, GROUPS).exists():
        raise InputError(
            f"{name} holds groups, of which only a population's curve is saved: fit one group "
            "alone, or give --at with --by"
        )
    return found[0] if found else Path(name, FIT)


def from_file(fit: Fit, file: Provenance, notes: tuple[str, ...]) -> Fit:
    """With the file that its table came from, and the reader's notes."""
    data = fit._fitted.data
    data = replace(data, file=file, notes=notes + data.notes)
    return Fit(replace(fit._fitted, data=data))


@dataclass(frozen=True)
class Folder:
    path: Path
    with_report: bool
    inputs: Sequence[Path | int]

    def check(self) -> None:
        """Refuse a folder in which writing would fail, or would destroy something."""
        wanted = {FIT: kinds.FIT, PREDICTIONS: kinds.table(["x", *COLUMNS, "extrapolated"])}
        for name, kind in (wanted | (DRAWN if self.with_report else {})).items():
            check_target(self.path / name, kind, self.inputs)

    def write(
        self, fit: Fit, predictions: pd.DataFrame, assay: Assay, describe: Callable[[], str]
    ) -> tuple[str, list[str]]:
        """The description, and the names of the files. An earlier fit's drawings do not stay."""
        review, save = fit._review, partial(netcdf.to_bytes, fit._fitted)
        contents: dict[str, Content] = {}
        if self.with_report:
            from bayescurve.analysis import plots, report

            description = describe()  # first, as both processes need its checks
            jobs: list[Job] = [save, partial(plots.picture, review), *report.pieces(review, assay)]
            saved, picture, *parts = shared(jobs)
            contents |= {REPORT: report.assembled(review, parts).encode(), PICTURE: picture}
        else:
            saved, description = shared([save, describe])
        contents[FIT] = saved
        contents[PREDICTIONS] = partial(write_csv, predictions)
        self.check()  # again, as files may have arrived during a long fit
        stale = [
            self.path / name
            for name, kind in DRAWN.items()
            if not self.with_report and not why_keep(self.path / name, kind, self.inputs)
        ]
        write_all({self.path / name: made for name, made in contents.items()}, stale)
        return description, list(contents)
