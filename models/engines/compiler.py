"""A target as the model that nutpie samples.

`nutpie.compile_pymc_model` takes many seconds for each new model, and seconds in every process. A
`tape` takes milliseconds, and is made anew for every fit, so there is nothing to go stale.
"""

from threading import Lock
from typing import Any, Protocol

import numpy as np
from nutpie.compile_pymc import CompiledPyMCModel

from bayescurve.models.engines.tape import machine
from bayescurve.models.engines.tape.program import record

_COMPILING = Lock()


class Target(Protocol):
    def log_density(self, z: Any, xp: Any) -> Any:
        """Of the vector z, where `xp` is `numpy` or `tape.functions`."""


def compiled(target: Target, size: int) -> Any:
    """For z of length `size` that starts within ±2."""
    program = record(target, size)
    with _COMPILING:
        density, expansion = machine.density(), machine.expansion()
    return CompiledPyMCModel(
        compiled_logp_func=density,
        compiled_expand_func=expansion,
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
