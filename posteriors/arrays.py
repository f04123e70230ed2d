"""Type names used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Seed = int | np.random.SeedSequence | np.random.Generator | None
type Rows = slice | Array
