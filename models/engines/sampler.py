"""Run nutpie's NUTS on a target, and repair a run that falls short."""

import os
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.engines.engine import Engine

TUNE = 120  # every z is close to standard normal already
# Each attempt takes finer steps. After poor mixing it also keeps every k-th draw of a longer run.
ATTEMPTS = ((0.85, 1), (0.92, 2), (0.97, 4), (0.995, 8))
MOST_STEPS = 150  # leapfrog steps for each kept draw of a heavy model, beyond which no retry starts
STATISTICS = ("diverging", "energy", "logp", "step_size", "depth", "n_steps", "mean_tree_accept")


@dataclass(frozen=True, eq=False)
class Chains:
    """z : (chain, draw, dimension), the sampler's statistics, and the runs that it took.

    They are sound if they have mixed, with no divergence.
    """

    z: Floats
    stats: dict[str, Any]
    attempts: int
    is_sound: bool = True


def sample(
    target: Any, size: int, engine: Engine, *, heavy: bool = False, once: bool = False
) -> Chains:
    """Draw z, of length `size`, from a `compiler.Target`.

    A `heavy` target is run again only for a fault, and not for a few more effective draws,
    and not where that would take minutes: the convergence check then reports the fault.
    With `once`, no run is repeated.
    """
    from bayescurve.models.engines.compiler import compiled

    model = compiled(target, size)
    seeds = np.random.SeedSequence(engine.seed).generate_state(len(ATTEMPTS))
    thin, has_mixed = 1, True
    for attempt, (seed, (accept, longer)) in enumerate(zip(seeds, ATTEMPTS, strict=True), 1):
        thin = thin if has_mixed else longer
        z, stats = _run(model, engine, int(seed), accept, thin)
        has_mixed = _has_mixed(z, *((1.01, 0.125) if heavy else (1.006, 0.3)))
        chains = Chains(z, stats, attempt, has_mixed and not stats["diverging"].any())
        if chains.is_sound or once:
            break
        if heavy and 3 * thin * chains.stats["n_steps"].mean() > MOST_STEPS:
            break
    return chains


def _run(
    model: Any, engine: Engine, seed: int, accept: float, thin: int
) -> tuple[Floats, dict[str, Any]]:
    import pyarrow

    from bayescurve.models.engines.compiler import nutpie

    # Not blocking: a blocking run swallows Ctrl-C and returns half a sample.
    sampler = nutpie().sample(
        model,
        draws=engine.draws * thin,
        tune=TUNE * thin,
        chains=engine.chains,
        cores=min(engine.chains, os.cpu_count() or 1),
        seed=seed,
        target_accept=accept,
        progress_bar=engine.progress,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        import_module("arviz")  # which judges the draws, and loads while they are made
        draws, stats = sampler.wait().get_arrow_trace()
    except BaseException:
        sampler.cancel()
        raise

    def blocks(batches: Any, name: str) -> Any:
        """(chain, draw, thin, …) of one column, after tuning."""
        columns = [pyarrow.record_batch(batch).column(name)[TUNE * thin :] for batch in batches]
        columns = [column.flatten() if name == "z" else column for column in columns]
        values = np.array([column.to_numpy(zero_copy_only=False) for column in columns])
        return values.reshape(engine.chains, engine.draws, thin, -1)

    kept = {name: blocks(stats, name)[:, :, -1, 0] for name in STATISTICS}
    kept["diverging"] = blocks(stats, "diverging").any(axis=(2, 3))  # thinning must not hide one
    return blocks(draws, "z")[:, :, -1], kept


def _has_mixed(z: Floats, rhat: float, share: float) -> bool:
    """R-hat below `rhat`, and at least `share` of an effective draw per draw."""
    from arviz_stats.base import array_stats

    count, draws, _ = z.shape
    z = np.moveaxis(z, 2, 0)
    enough = max(share * count * draws, min(600, 0.3 * count * draws))
    halves = z if count > 1 else z[:, 0, : draws // 2 * 2].reshape(len(z), 2, -1)
    mixed = array_stats.rhat(halves).max() < rhat
    return bool(mixed and array_stats.ess(z, method="bulk").min() >= enough)
