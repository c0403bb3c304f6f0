"""ArviZ's plots of the draws, on our own Axes."""

from typing import Any

import arviz_plots as azp
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy import special

from bayescurve.analysis.arviz import loo
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.noise_words import in_words
from bayescurve.analysis.plots import marks, scales
from bayescurve.analysis.plots.style import BLUE, COLOURS, INK, SKY, VERMILION, label
from bayescurve.analysis.review import Review
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.errors import InputError

MOST_DRAWS = 1000  # of a chain; longer ones are thinned
MOST_CHAINS = len(COLOURS)
MOST_PANELS = 4
REPLICAS = 40
LABEL_WIDTH = 48  # characters up the side of all panels together
ENVELOPE = 0.99  # the chance that sound chains all keep within it
_NAMES = {"alpha": "α", "beta": "β"}
_BARE = {"title": False, "xlabel": False}


def monitored(fitted: Fitted) -> xr.DataTree:
    """A few quantities that stand for the whole posterior: the curve, and what else was learned.

    A coefficient would not do, since its meaning changes with the order.
    """
    draws = fitted.solution.draws
    # Of two places, at least one is not the point that the curve must pass through.
    curves = draws.points.curve(fitted.grid(7)[[-1, 0] if fitted.data.n < 7 else [3, 2]]).loc
    values = {"curve": curves[int(np.ptp(curves[0]) == 0)].reshape(draws.chains, -1)}
    for name, drawn in reversed(draws.variables.items()):
        if drawn.ndim == 2 and drawn.dtype.kind == "f" and len(values) < MOST_PANELS:
            name, positive = _NAMES.get(name, in_words(fitted, name)), (drawn > 0).all()
            values[f"ln {name}" if positive else name] = np.log(drawn) if positive else drawn
    count, dims = values["curve"].shape[1], ("chain", "draw")
    coords = {"chain": np.arange(draws.chains), "draw": np.arange(count)}
    groups = {"posterior": xr.Dataset({k: (dims, v) for k, v in values.items()}, coords)}
    if "diverging" in draws.stats:
        groups["sample_stats"] = xr.Dataset({"diverging": (dims, draws.stats["diverging"])}, coords)
    thinned = slice(None, None, -(-count // MOST_DRAWS))
    return xr.DataTree.from_dict(groups).isel(chain=slice(MOST_CHAINS), draw=thinned)


def trace(review: Review, ax: Axes, prob: float) -> None:
    """`plot_trace`, with a panel for each monitored quantity."""
    tree = monitored(review.fitted)
    panels = _panels(ax, tree, "draw")
    look = {"trace": {"width": 0.5, "alpha": 0.7}}
    azp.plot_trace(tree, plot_collection=_by_chain(tree, panels), visuals=look | _BARE)


def rank(review: Review, ax: Axes, prob: float) -> None:
    """`plot_rank`, with a panel for each monitored quantity."""
    if review.fitted.solution.draws.chains < 2:
        raise InputError("a rank plot compares chains, and this fit has only one")
    tree = monitored(review.fitted)
    panels = _panels(ax, tree, "fractional rank")
    look = {"ecdf_lines": {"width": 0.9, "rasterized": True}, "remove_axis": False}
    # ArviZ's default test takes the draws to be independent, and so condemns sound chains. An
    # envelope is for thinned ones. It takes two seconds to simulate its own, so that is left out.
    with loo.quietly():
        azp.plot_rank(
            tree,
            plot_collection=_by_chain(tree, panels),
            visuals=look | _BARE | {"credible_interval": False},
            method="envelope",
            stats={"ecdf_pit": {"n_simulations": 1, "n_chains": 1}},
        )
    for panel in panels.values():
        reach = rank_envelope(len(panel.lines), len(panel.lines[0].get_xydata()))  # type: ignore[arg-type]
        panel.axhspan(-reach, reach, color=INK, alpha=0.1, lw=0)


def rank_envelope(chains: int, draws: int) -> float:
    """How far from even the ranks of chains of independent draws may be, by Kolmogorov's law.

    A chain is compared with the pool that it is part of, which takes 1/chains off the variance.
    """
    return float(special.kolmogi((1 - ENVELOPE) / chains) * np.sqrt((1 - 1 / chains) / draws))


def pareto_k(review: Review, ax: Axes, prob: float) -> None:
    """`plot_khat`: whether leave-one-out can be estimated from the draws, row by row."""
    result = review.loo
    values = result.pareto_k.to_dataset(name="pareto_k")
    many = result.n_data_points > marks.MOST_VECTOR_POINTS
    look = {"khat": {"color": BLUE, "size": 7 if many else 18, "width": 0, "rasterized": many}}
    collection = _collection(values, {"pareto_k": ax})
    azp.plot_khat(result, plot_collection=collection, visuals=look | _BARE, legend=False)
    name = f"reliable below {result.good_k:.2g}"
    ax.axhline(result.good_k, color=VERMILION, ls="--", lw=1.0, label=name)
    scales.whole_ticks(ax.xaxis)
    label(ax, "readings, in the order of the table", "Pareto k")


def predictive(review: Review, ax: Axes, prob: float) -> None:
    """`plot_ppc_dist`: the readings' distribution beside that of data simulated from the fit."""
    name, transform = review.fitted.data.y_name, review.fitted.y_scale
    observed = review.idata["observed_data"]["t"].to_numpy()
    _compare(ax, observed, _replicas(review)[1], f"{transform} of {name}" if transform else name)


def predictive_noise(review: Review, ax: Axes, prob: float) -> None:
    """The same for the noise, which a strong curve would hide.

    Data and replicas are measured from the same draws of the curve, and the data's distances are
    pooled over those draws by rank: from one best curve, they would be too small.
    """
    fitted, (picked, simulated) = review.fitted, _replicas(review)
    rows = review.idata["observed_data"]["obs"].to_numpy()
    x, points = fitted.data.x[rows], fitted.solution.draws.points.take(picked)
    curve, sd = points.curve(x).loc.T, points.noise_sd(x, fitted.stated_sigma[rows]).T
    observed = np.median(np.sort((fitted.y[rows] - curve) / sd, axis=1), axis=0)
    simulated, name = (simulated - curve) / sd, "distance from the curve, in units of the noise"
    if fitted.model.noise.tails.heavy:  # heavy tails would squeeze the bulk into a line
        observed, simulated, name = np.arcsinh(observed), np.arcsinh(simulated), f"asinh of {name}"
    _compare(ax, observed, simulated, name)


def _replicas(review: Review) -> tuple[Ints, Floats]:
    """Some draws, and the (draws, rows) readings that `idata` simulates from them."""
    group, length = review.idata["posterior_predictive"], review.fitted.engine.draws
    simulated = group["t"].to_numpy().reshape(-1, group.sizes["obs"])
    draws = np.add.outer(length * group["chain"].to_numpy(), group["draw"].to_numpy()).ravel()
    picked = np.linspace(0, len(simulated) - 1, min(REPLICAS, len(simulated))).astype(np.intp)
    return draws[picked], simulated[picked]


def _compare(ax: Axes, observed: Floats, simulated: Floats, name: str) -> None:
    shown = scales.view(ax.xaxis, observed, np.quantile(simulated, [0, 1], 1, method="nearest").T)
    simulated = scales.within_reach(ax.xaxis, simulated, shown)
    replicas = xr.Dataset({"t": (("sample", "obs"), simulated)}, {"sample": range(len(simulated))})
    groups = {
        "posterior_predictive": replicas.rename(sample="draw").expand_dims(chain=[0]),
        "observed_data": xr.Dataset({"t": ("obs", observed)}),
    }
    tree = xr.DataTree.from_dict(groups)
    stacked = tree["posterior_predictive"].to_dataset().stack(sample=("chain", "draw"))
    look = {
        "predictive_dist": {"color": SKY, "width": 0.8, "alpha": 0.5, "rasterized": True},
        "observed_dist": {"color": INK, "width": 1.4},
        "title": False,
        "remove_axis": False,
    }
    with loo.quietly(), scales.showing(ax, shown, np.array([0.0, 1.0])):
        azp.plot_ppc_dist(
            tree,
            kind="ecdf",
            num_samples=len(simulated),
            plot_collection=_collection(stacked, {"t": ax}, {"overlay_ppc": ["sample"]}),
            visuals=look,
            stats={"predictive_dist": {"npoints": 500}, "observed_dist": {"npoints": 2000}},
        )
    if not np.ptp(observed):  # ArviZ's line for equal readings has no length
        ax.axvline(observed[0], color=INK, lw=1.4)
    ax.locator_params("x", nbins=5)
    ax.plot([], [], color=INK, lw=1.4, label="data")
    ax.plot([], [], color=SKY, lw=1.4, label="simulated from the fit")
    label(ax, name, "share of readings below")


def _panels(ax: Axes, tree: xr.DataTree, across: str) -> dict[str, Axes]:
    """Divide the Axes into a row for each variable."""
    names = list(map(str, tree["posterior"].data_vars))
    ax.set_axis_off()
    height, panels = 1 / len(names), {}
    for row, name in enumerate(names, 1):
        panel = panels[name] = ax.inset_axes((0, 1 - row * height, 1, 0.86 * height))
        panel.tick_params(labelbottom=row == len(names))
        panel.locator_params("y", nbins=3)
        label(panel, across if row == len(names) else "", name, LABEL_WIDTH // len(names))
        panel.yaxis.label.set_fontsize("small")
    return panels


def _by_chain(tree: xr.DataTree, panels: dict[str, Axes]) -> Any:
    data = tree["posterior"].to_dataset()
    aes = {"color": ["chain"], "overlay": ["chain"]}
    return _collection(data, panels, aes, color=list(COLOURS))


def _collection(
    data: xr.Dataset, axes: dict[str, Axes], aes: dict[str, list[str]] | None = None, **values: Any
) -> Any:
    """What makes ArviZ draw each variable on given Axes, where it would open a pyplot figure."""
    plots = xr.Dataset({name: np.array(ax, dtype=object) for name, ax in axes.items()})
    figure = xr.Dataset({"figure": np.array(next(iter(axes.values())).figure, dtype=object)})
    tree = xr.DataTree.from_dict({"/": figure, "plot": plots})
    return azp.PlotCollection(data, tree, aes=aes, backend="matplotlib", **values)
