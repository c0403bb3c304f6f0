"""Fits and reports on disk.

`records` turns a fit into arrays and a description of them, `netcdf` holds those in a file,
`kinds` tells our files from other people's, and `atomic` replaces files all together or not at all.
"""

from os import PathLike
from pathlib import Path

from bayescurve.analysis.review import Review
from bayescurve.result import Fit
from bayescurve.saving import kinds, netcdf
from bayescurve.saving.atomic import check_target, write_all


def save(review: Review, path: str | PathLike[str]) -> None:
    """Write the fit as one NetCDF file. Only an earlier saved fit is overwritten."""
    check_target(Path(path), kinds.FIT)
    write_all({Path(path): netcdf.to_bytes(review.fitted)})


def write_report(review: Review, path: str | PathLike[str]) -> None:
    """Write the report as one HTML file. Only an earlier report is overwritten."""
    from bayescurve.analysis.report import render

    check_target(Path(path), kinds.REPORT)
    write_all({Path(path): render(review).encode()})


def load(path: str | PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` or `bayescurve fit` wrote. It gives the answers it gave then.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a saved fit, or from a newer release.
    """
    return Fit(Review(netcdf.read(Path(path))))
