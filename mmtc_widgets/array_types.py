"""Type aliases for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Booleans = NDArray[np.bool_]
# A NumPy or a JAX array. Naming JAX's type would load JAX.
type Array = Any
