"""The page of a comparison, and a short form of it for notebooks."""

from importlib.metadata import version

from bayescurve.analysis.plots import comparison as plots
from bayescurve.analysis.plots.style import styled
from bayescurve.analysis.report import cells, page, record
from bayescurve.analysis.report.page import Block, Code, Facts, Section, Table, Text
from bayescurve.analysis.text import comparison as text
from bayescurve.analysis.text.comparison import Compared

BANDS = (
    "The dark band holds at any one x that was chosen beforehand. The light one holds at all x "
    "together, and the curves differ where it leaves out 0."
)
PARAMETERS = (
    "Each interval holds on its own, so among many parameters one may differ by chance. The mean "
    "height and slope are those of the curve over the shared range. There is no ratio where b may "
    "be 0."
)


def render(compared: Compared) -> str:
    """The whole page. It runs no script and refers to nothing outside itself."""
    with styled():
        opening = page.beside(picture(compared, "overlay"), [Facts(compared.facts())])
        sections = [
            Section("parameters", "Parameters", PARAMETERS, tables(compared)),
            Section("difference", "Difference and ratio", BANDS, gaps(compared)),
            _record(compared),
        ]
    filled = [section for section in sections if section.blocks]
    subtitle = "Two fitted curves, compared."
    return page.page(compared.title, subtitle, [verdict(compared), opening], filled)


def notebook_html(compared: Compared) -> str:
    """The verdict, the pictures, the parameters and the facts."""
    kinds = plots.KINDS[: 1 + compared.difference.overlaps]
    with styled():
        pictures = page.beside(*(picture(compared, kind) for kind in kinds))
    return page.fragment([verdict(compared), pictures, *tables(compared), Facts(compared.facts())])


def verdict(compared: Compared) -> Text:
    return Text(compared.verdict(), "good" if compared.difference.differ is False else "warning")


def picture(compared: Compared, kind: str) -> list[Block]:
    a, b = compared.names
    alt = {
        "overlay": f"The data of {a} and {b}, each with its curve and {compared.level} band",
        "difference": f"{a} minus {b}, with its two bands",
        "ratio": f"{a} over {b}, with its band",
    }[kind]
    return cells.or_why_not(lambda: [page.embed(plots.figure(compared, kind), alt, f"{alt}.")])


def gaps(compared: Compared) -> list[Block]:
    """The difference beside the ratio. Call it within `styled`."""
    if not compared.difference.overlaps:
        return []
    return [page.beside(picture(compared, "difference"), picture(compared, "ratio"))]


def tables(compared: Compared) -> list[Block]:
    """Three narrow tables, as one wide one would hide its ends on a phone."""
    table = compared.difference.parameters
    if not len(table):
        return []
    rows = list(zip(compared.parameter_names(), (row for _, row in table.iterrows()), strict=True))
    interval, (a, b) = (f"{compared.level} from", "to"), compared.names
    differences = [[name, *text.gap(row), "differs" * row["differs"]] for name, row in rows]
    ratios = [[name, *text.ratio(row)] for name, row in rows]
    values = [[name, *text.values(row)] for name, row in rows]
    return [
        page.beside(
            [Table(("", "a − b", *interval, ""), differences, f"{a} minus {b}")],
            [Table(("", "a / b", *interval), ratios, f"{a} over {b}")],
            [Table(("", "a", "b"), values, f"{a} and {b}")],
        )
    ]


def _record(compared: Compared) -> Section:
    blocks: list[Block] = []
    pairs = []
    for name, review in zip(compared.names, compared.reviews, strict=True):
        fitted = review.fitted
        blocks.append(
            Code(review.equation.text(), f"{name}, where x is {fitted.data.axis.meaning}")
        )
        pairs.append((f"Options of {name}", record.options(fitted.options)))
    pairs.append(("Versions", ", ".join(f"{name} {version(name)}" for name in record.PACKAGES)))
    guide = "The same two fits and versions give the same numbers."
    return Section("record", "Record", guide, [*blocks, Facts(pairs)])
