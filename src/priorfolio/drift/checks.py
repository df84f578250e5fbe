"""Checks on the library's arguments."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.core.covariance import cholesky
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import FactorCovariance, as_operator
from priorfolio.core.labels import align, labelled, matched, numbers


def finite(value: Any, place: str) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{value!r} is not a finite number.", place=place, hint="Give a number.")
    return float(value)


def positive(value: Any, place: str) -> float:
    if finite(value, place) <= 0:
        raise InputError(f"{value:g} is not positive.", place=place, hint="Give more than 0.")
    return float(value)


def vector(value: Any, labels: pd.Index, place: str) -> Vector:
    """One number for each label, where a lone number stands for all."""
    value = labelled(value)
    return align(value if np.ndim(value) else [value] * len(labels), labels, place)


def positive_definite(value: Any, labels: pd.Index, place: str) -> Matrix:
    """A covariance, given whole, as its diagonal, or as one variance for all."""
    if not isinstance(value, FactorCovariance) and np.ndim(value) < 2:
        value = np.diag(vector(value, labels, place))
    try:
        matrix = as_operator(value, labels, place).dense()
    except InputError as error:
        raise without_repair(error) from None
    if cholesky(matrix.copy()) is None:
        raise not_positive_definite(place)
    return matrix


def without_repair(error: InputError) -> InputError:
    """A repaired covariance is singular, so the filter does not offer that remedy."""
    return not_positive_definite(error.place) if "repair_covariance" in error.hint else error


def not_positive_definite(place: str) -> InputError:
    return InputError(
        "the matrix is not positive definite: some combination has no variance, or less.",
        place=place,
        hint="Correct the entries, remove what copies or combines the others, or shrink it.",
    )


def by_asset(values: Any, labels: pd.Index | None, size: int, place: str) -> Array:
    """Numbers with the assets along the last axis, matched by name where both sides have names."""
    values = pd.Series(values) if isinstance(values, dict) else values
    array = np.atleast_1d(numbers(values, place))
    if labels is not None and isinstance(values, pd.Series | pd.DataFrame):
        array = array[..., matched(labels, values.axes[-1], place)]
    if array.shape[-1] != size or np.isinf(array).any():
        raise InputError(
            f"expected a finite number for each of {size} assets, and found shape {array.shape}.",
            place=place,
            hint="Give one column an asset.",
        )
    return array
