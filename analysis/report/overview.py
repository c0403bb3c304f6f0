"""One page for many curves. Its size does not grow with their number."""

from collections.abc import Hashable
from functools import cache
from importlib.metadata import version

import numpy as np

from bayescurve.analysis.answers.difference import Difference
from bayescurve.analysis.answers.pair import Pair
from bayescurve.analysis.formatting import counted, group_name, group_names, rough, to_error
from bayescurve.analysis.plots import groups
from bayescurve.analysis.plots.groups import Reviews
from bayescurve.analysis.plots.overlay import MOST_FITS
from bayescurve.analysis.plots.style import new_figure, styled
from bayescurve.analysis.report import cells, comparison, page, pooled, record
from bayescurve.analysis.report.cells import said, when
from bayescurve.analysis.report.page import Block, Facts, Gallery, Heading, Section, Table, Text
from bayescurve.analysis.review import Review
from bayescurve.analysis.text.comparison import Compared
from bayescurve.analysis.text.overview import LEAST_COMPANY, Overview
from bayescurve.models.curves.law import Law

MOST_ROWS = 50
MOST_HISTOGRAMS = 12
CURVES = 8  # of each kind
TOGETHER = (6.0, 4.2)  # inches


def render(overview: Overview, review_of: Reviews, population: Review | None) -> str:
    """The whole overview. It runs no script and refers to nothing outside itself."""
    unusual, doubtful, failed = (
        len(overview.unusual),
        len(overview.doubtful),
        bool(overview.reasons),
    )
    verdict = said(
        overview.outcome(),
        when(unusual, f"{counted(unusual, 'group')} {'stands' if unusual == 1 else 'stand'} out."),
        when(doubtful, f"{counted(doubtful, 'group')} failed a check."),
    )
    facts = overview.facts() | {"Notes": said(*overview.notes)}
    opening: list[Block] = [
        Text(verdict, "warning" if failed or unusual or doubtful else "good"),
        Facts([pair for pair in facts.items() if pair[1]]),
    ]
    review_of = cache(review_of)  # each is a fit, and a group may be drawn several times
    count = len(overview.fitted)
    with styled():
        sections = [
            *([_together(overview, review_of)] if 1 < count <= MOST_FITS else []),
            *(_population(population) if population else []),
            *([_compared(overview, review_of)] if count == 2 else []),
            _curves(overview, review_of),
            *([_failures(overview)] if failed else []),
            *([_doubtful(overview, review_of)] if doubtful else []),
            *([_by_group(overview)] if count <= MOST_FITS and overview.terms else []),
            *([_unusual(overview, review_of), _spread(overview)] if count >= LEAST_COMPANY else []),
            _record(overview),
        ]
    is_joint = overview.options.get("pool") or overview.options.get("share")
    how = "together with the others" if is_joint else "to its rows alone"
    subtitle = f"Each group has a curve of its own, fitted {how}."
    return page.page(overview.title, subtitle, opening, sections)


def _together(overview: Overview, review_of: Reviews) -> Section:
    def picture() -> list[Block]:
        figure = new_figure(TOGETHER)
        groups.together(overview.fitted.index, review_of, figure.add_subplot(), 0.95)
        return [page.embed(figure, f"{overview.title}: the data, curve and band of each group")]

    guide = "With 95% probability, a group's true curve lies in the band of its colour."
    return Section("together", "All groups", guide, cells.or_why_not(picture))


def _population(review: Review) -> list[Section]:
    alt = "The population's mean curve, with its band and that of a new group's reading"
    picture = cells.or_why_not(lambda: [page.embed(groups.curve(review), alt)])
    guide = (
        "With 95% probability the mean curve lies in the dark band, and a reading of a new group "
        "will fall in the light one."
    )
    return [Section("population", "The population", guide, picture), *pooled.sections(review)]


def _compared(overview: Overview, review_of: Reviews) -> Section:
    a, b = overview.fitted.index
    one, other = review_of(a), review_of(b)
    difference = Difference(Pair(one.fitted, other.fitted), 0.95)
    compared = Compared(difference, (one, other), (group_name(a), group_name(b)))
    blocks = [
        Text(compared.verdict()),
        *comparison.gaps(compared),
        *comparison.tables(compared),
        Text(compared.notes(), "quiet"),
    ]
    return Section("comparison", "Comparison", comparison.BANDS, blocks)


def _gallery(overview: Overview, review_of: Reviews, captions: dict[Hashable, str]) -> Gallery:
    def tile(label: Hashable, caption: str) -> list[Block]:
        name = group_name(label)
        alt = f"{name}: {overview.y_name} with the fitted curve and its two bands"
        picture = cells.or_why_not(
            lambda: [page.embed(groups.curve(review_of(label)), alt, caption)]
        )
        return [Heading(name), *picture]

    return Gallery([tile(*pair) for pair in captions.items()])


def _curves(overview: Overview, review_of: Reviews) -> Section:
    fitted = overview.fitted
    few = len(fitted) <= max(CURVES, MOST_FITS)
    if not few:
        usual = fitted[~fitted.index.isin(overview.unusual.index)].sort_values("noise_sd")
        middles = (np.arange(CURVES) + 0.5) / CURVES
        fitted = usual.iloc[np.unique((middles * len(usual)).astype(int))] if len(usual) else usual
    comparable, has_order = overview.comparable.index, not isinstance(overview.model.curve, Law)
    captions = {
        label: f"{counted(row['n'], 'row')}, "
        + (f"order {row['order']}, " * has_order if label in comparable else f"{row['curve']}, ")
        + f"noise {rough(row['noise_sd'])}"
        for label, row in fitted.iterrows()
    }
    guide = said(
        when(not few, "Ordinary groups, from quiet to noisy."),
        "With 95% probability the true curve lies in the dark band, and a new reading will fall in "
        "the light one. Each figure has its own scales.",
    )
    return Section("curves", "Curves", guide, [_gallery(overview, review_of, captions)])


def _failures(overview: Overview) -> Section:
    reasons = overview.reasons
    blocks: list[Block] = []
    for reason in reasons[:MOST_ROWS]:
        first = when(len(reason.groups) > 1, f"In {group_name(reason.groups[0])}: ")
        blocks += [
            Heading(counted(len(reason.groups), "group")),
            Text(f"{first}{reason.message}."),
            Text(group_names(reason.groups, 20), "quiet"),
        ]
    rest = len(reasons) - MOST_ROWS
    blocks.append(Text(when(rest > 0, f"There are {rest:,} other reasons."), "quiet"))
    guide = "By cause. The table of results has each group's own message in its last column."
    return Section("failures", "Failures", guide, blocks)


def _doubtful(overview: Overview, review_of: Reviews) -> Section:
    doubtful = overview.doubtful
    top = doubtful.head(MOST_ROWS)
    caption = when(len(top) < len(doubtful), f"The first {len(top)} of {len(doubtful):,}.")
    blocks: list[Block] = [
        _gallery(overview, review_of, ("failed: " + top.head(CURVES)).to_dict()),
        Table(("group", "failed"), [[group_name(g), names] for g, names in top.items()], caption),
    ]
    guide = "A group's own summary or report says what each check found, and what to do."
    return Section("checks", "Failed checks", guide, blocks)


def _unusual(overview: Overview, review_of: Reviews) -> Section:
    unusual = overview.unusual
    blocks: list[Block] = [Text("No group stands out.")]
    if len(unusual):
        top = unusual.head(MOST_ROWS)
        rows = [[group_name(label), rough(z)] for label, z in top["z"].items()]
        caption = when(len(top) < len(unusual), f"The furthest {len(top)} of {len(unusual):,}.")
        blocks = [
            _gallery(overview, review_of, top["why"].head(CURVES).to_dict()),
            Table(("group", "distance"), rows, caption, top["why"].tolist()),
        ]
    guide = (
        "Groups whose noise, order or one of whose coefficients lies far from the median. The "
        "distance is in standard deviations among the groups, or in the group's own error where "
        "that is larger."
    )
    return Section("unusual", "Unusual groups", guide, blocks)


def _about_terms(overview: Overview) -> str:
    """Which groups have coefficients that mean the same, and what they mean."""
    alike, axis = overview.alike, overview.axis
    plain = overview.model.curve.in_powers
    transform = overview.model.curve.transform
    x = f"{transform}(x)" if transform else "x"
    since = when(axis.origin, " from each group's own first date")
    return said(
        when(
            len(alike) < len(overview.fitted),
            f"Of the {counted(len(alike), 'group')} of order {overview.orders.index[0]}.",
        ),
        f"w0, w1, … multiply the powers 0, 1, … of {x}."
        if plain
        else ""
        if isinstance(overview.model.curve, Law)
        else "w0, w1, … multiply the terms of each group's own equation, in their order.",
        f"x counts {alike['x_unit'].iloc[0]}s{since}." if axis.unit else "",
    )


def _by_group(overview: Overview) -> Section:
    def cell(value: float, err: float) -> str:
        return f"{to_error(value, err)} ± {rough(err)}"

    terms = overview.terms
    rows = [
        [group_name(label), *(cell(row[name], row[f"{name}_err"]) for name in terms)]
        for label, row in overview.alike.iterrows()
    ]
    guide = said("Each with its err.", _about_terms(overview))
    return Section("coefficients", "Coefficients by group", guide, [Table(("group", *terms), rows)])


def _spread(overview: Overview) -> Section:
    def histogram(name: str, title: str) -> list[Block]:
        is_noise = name == "noise_sd"
        values = (overview.fitted if is_noise else alike)[name].to_numpy(float)
        figure, hidden = groups.histogram(values, title, positive=is_noise)
        caption = when(hidden, f"Not shown: {counted(hidden, 'group')} further out.")
        return [page.embed(figure, f"Histogram of {title} over the groups", caption)]

    alike, terms = overview.alike, overview.terms
    overall = [histogram("noise_sd", "noise")]
    if len(overview.orders) > 1:
        alt = "The number of groups with each most probable order"
        overall.append([page.embed(groups.orders(overview.orders), alt)])
    guide = "Where a coefficient varies no more than its err, the groups do not differ in it."
    if not terms:
        return Section("spread", "Spread over the groups", "", [Gallery(overall)])
    header = ("coefficient", "median", "5% of groups below", "5% above", "median err")
    blocks: list[Block] = [
        Gallery(overall),
        Heading("Coefficients"),
        Text(_about_terms(overview)),
        Gallery([histogram(name, name) for name in terms[:MOST_HISTOGRAMS]]),
        Table(header, [[name, *overview.spread(name)] for name in terms]),
    ]
    return Section("spread", "Spread over the groups", guide, blocks)


def _record(overview: Overview) -> Section:
    pairs = {
        "Options": record.options(overview.options),
        "Seed": str(overview.options["seed"]),
        "Versions": ", ".join(f"{name} {version(name)}" for name in record.PACKAGES),
    }
    guide = "The same data, options, seed and versions give the same numbers."
    return Section("record", "Record", guide, [Facts(list(pairs.items()))])
