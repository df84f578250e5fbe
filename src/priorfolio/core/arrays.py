"""Array types. Shapes are given where the arrays are used."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Vector: TypeAlias = Array
Matrix: TypeAlias = Array
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]


def read_only(array: Array) -> Array:
    """A view that cannot be written through; a frozen dataclass alone leaves arrays writable."""
    view = array.view()
    view.flags.writeable = False
    return view
