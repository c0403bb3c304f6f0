"""`fit`: a table in, a `Fit` out."""

from typing import Any, Unpack

from bayescurve.cluster import is_lazy
from bayescurve.inputs import dataset
from bayescurve.options import Keywords, spelled_out, with_defaults
from bayescurve.request import with_earlier
from bayescurve.result import Fit
from bayescurve.solving import solve


@spelled_out()
def fit(x: Any, y: Any, *, data: Any = None, **keywords: Unpack[Keywords]) -> Fit:
    """Fit a curve to y against x, with its uncertainty.

    Parameters
    ----------
    x, y
        Lists, arrays, pandas or polars columns, or names of columns in `data`. x may hold dates or
        durations, or several inputs as (N, D) or a list of names. Rows with a missing value are
        left out and counted. Dask arrays, series and frames are read in blocks, as by `fit_stream`.
    data
        A pandas, polars or Dask frame, or a mapping of columns.
    {keywords}

    Raises
    ------
    InputError
        For data or options that cannot be used.
    """
    options = with_defaults(keywords)
    sigma = options.pop("sigma")
    if any(map(is_lazy, (x, y, data, sigma, *(data.values() if isinstance(data, dict) else ())))):
        from bayescurve.streams.lazy import fit_lazy

        return fit_lazy(x, y, data, sigma, options)
    table = dataset(x, y, data=data, sigma=sigma, x_sigma=options["x_sigma"])
    return solve(*with_earlier(table, options))
