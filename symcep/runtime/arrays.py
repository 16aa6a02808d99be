"""The types of the runtime's numbers."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]

Batch: TypeAlias = float | Floats
"""A number that many problems share, or an array with an entry for each."""

Mask: TypeAlias = bool | np.bool_ | Flags
"""The same for a condition."""
