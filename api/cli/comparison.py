"""The job `compare`: two saved fits side by side."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from bayescurve import comparison
from bayescurve.cli import flags, folder, results, terminal, values
from bayescurve.result import load
from bayescurve.saving import kinds
from bayescurve.saving.atomic import check_target

PAGE = "comparison.html"


def compare(args: Namespace) -> None:
    """Refusals come before the page is written, and the result is printed only after that."""
    sources = [folder.saved_fit(name) for name in (args.a, args.b)]
    a, b = map(load, sources)
    names = args.names or _names(sources)
    found = comparison.compare(a, b, names=names, **flags.given(args, ["prob"]))
    curve = None
    if args.at:
        transform = a._fitted.curve.transform or b._fitted.curve.transform
        curve = found.curve(values.typed_points(args.at, a._fitted.data.axis, transform))
    description = _json(found, curve) if args.json else _text(found, curve)
    if args.out is not None:
        path = Path(args.out)
        path = path / PAGE if path.is_dir() or not path.suffix else path
        check_target(path, kinds.REPORT, sources)
        found.report(path)
    terminal.show(description)
    if args.out is not None:
        terminal.say(f"Wrote {path}")


def _names(sources: list[Path]) -> list[str]:
    """The names of the files, or of the folders that hold a fit.nc; their paths if those agree."""
    short = [own.absolute().parent.name if own.name == folder.FIT else own.stem for own in sources]
    choices = short, list(map(str, sources))
    return next((own for own in choices if all(own) and own[0] != own[1]), ["a", "b"])


def _text(found: comparison.Comparison, curve: pd.DataFrame | None) -> str:
    points = [] if curve is None else [found._compared.at_points(curve)]
    return "\n\n".join([found.summary(), *points])


def _json(found: comparison.Comparison, curve: pd.DataFrame | None) -> str:
    return results.as_json_line(
        names=found.names,
        prob=found.prob,
        differ=found.differ,
        p_value=found.p_value,
        verdict=found.verdict,
        x_range=found.x_range,
        regions=found.regions.to_dict("records"),
        parameters=found.parameters.to_dict("index"),
        curve=[] if curve is None else curve.to_dict("records"),
        notes=found._compared.notes(),
    )
