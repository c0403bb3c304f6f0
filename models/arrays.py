"""Names for the array types that the package passes around."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Flags = NDArray[np.bool_]

EPS = float(np.finfo(np.float64).eps)
