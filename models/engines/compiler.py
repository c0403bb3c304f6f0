"""A target as the model that nutpie samples.

`nutpie.compile_pymc_model` takes many seconds for each new model, and seconds in every process. A
`tape` takes milliseconds, and is made anew for every fit, so there is nothing to go stale.
"""

import sys
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from bayescurve.models.engines.tape import machine
from bayescurve.models.engines.tape.program import record


class Target(Protocol):
    def log_density(self, z: Any, xp: Any) -> Any:
        """Of the vector z, where `xp` is `numpy` or `tape.functions`."""


@cache
def nutpie() -> Any:
    """The module, without the second that it takes to import ArviZ, which it does not use here.

    It gets a proxy, which loads ArviZ for whoever else has nutpie use it.
    """
    proxy: Any = ModuleType("arviz")
    proxy.__spec__ = ModuleSpec("arviz", None)
    proxy.__getattr__ = partial(_from_arviz, proxy)
    sys.modules.setdefault("arviz", proxy)
    try:
        return import_module("nutpie")
    finally:
        _withdraw(proxy)


def _withdraw(proxy: ModuleType) -> None:
    if sys.modules.get("arviz") is proxy:
        del sys.modules["arviz"]


def _from_arviz(proxy: ModuleType, name: str) -> Any:
    if name.startswith("__"):  # as `inspect` asks of every module
        raise AttributeError(name)
    _withdraw(proxy)
    return getattr(import_module("arviz"), name)


def compiled(target: Target, size: int) -> Any:
    """For z of length `size` that starts within ±2."""
    program = record(target.log_density, size, slopes=True)
    return nutpie().compile_pymc.CompiledPyMCModel(
        compiled_logp_func=machine.entry(),
        compiled_expand_func=machine.expansion(),
        initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
        user_data=program.code,
        logp_func=program,  # which keeps its constants alive
        n_expanded=size,
        shape_info=(["z"], [slice(size)], [(size,)]),
        _n_dim=size,
        _shapes={"z": (size,)},
        **dict.fromkeys(("expand_func", "dims", "_coords")),
        shared_data={},
        shared_var_keys={},
    )
