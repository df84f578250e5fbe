"""Views given as matrices."""

from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Array
from priorfolio.core.belief import Belief
from priorfolio.core.capacity import LIVE_VIEWS
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import as_operator
from priorfolio.core.labels import align, distinct, matched, numbers, positions
from priorfolio.core.units import missing_percent_sign
from priorfolio.core.views import Views


def from_matrices(picks: Any, targets: Any, noise: Any, labels: pd.Index, prior: Belief) -> Views:
    """Raw P, q and Omega, in excess of cash. Without Omega each view has the default confidence."""
    if picks is None or targets is None:
        raise InputError("P and q are both needed.", place="views")
    if isinstance(picks, pd.Series):
        picks = picks.to_frame().T
    matrix = np.atleast_2d(numbers(picks, "P"))
    LIVE_VIEWS.check(len(matrix), "P")
    rows: pd.Index = pd.RangeIndex(len(matrix))
    if isinstance(picks, pd.DataFrame):
        named = positions(labels, picks.columns, "P")
        matched(labels[named >= 0], picks.columns, "P")
        matrix, rows = np.column_stack([matrix, np.zeros(len(matrix))])[:, named], picks.index
    elif isinstance(targets, pd.Series):
        rows = targets.index
    if not np.isfinite(matrix).all():
        hint = "Write 0 for an asset that a view leaves out, as with P.fillna(0)."
        raise InputError("some entries are missing or infinite.", place="P", hint=hint)
    if rows.inferred_type in ("datetime64", "datetime", "date"):
        hint = "Give dated views in words, as a table like views.csv, or drop the dates."
        raise InputError(
            "raw views always count as new, but these have dates.", place="P", hint=hint
        )
    if matrix.shape != (len(rows), len(labels)):
        raise InputError(
            f"expected a row for each view and {len(labels)} columns, not shape {matrix.shape}.",
            place="P",
        )
    if not isinstance(targets, pd.Series | dict):
        targets = numbers(targets, "q").ravel()
    values = align(targets, rows, "q")
    for row in (np.abs(values) > np.abs(matrix).max(axis=1, initial=0.0)).nonzero()[0]:
        if not matrix[row].any():
            raise InputError(f"row {row} picks no asset.", place="P", hint="Remove it.")
        raise missing_percent_sign(values[row], place=f"q[{row}]")
    names = distinct(
        [row if isinstance(row, str) else f"view {k}" for k, row in enumerate(rows, 1)]
    )
    places = [f"P, row {row + 1}" for row in range(len(rows))]
    if noise is None:
        return Views(matrix, values, prior.pick_variances(matrix), names, places)
    return Views(matrix, values, _given_noise(noise, rows), names, places)


def _given_noise(noise: Any, rows: pd.Index) -> Array:
    if np.ndim(noise) == 2:
        return as_operator(noise, rows, "Omega").dense()
    variances = align(noise if np.ndim(noise) else [noise] * len(rows), rows, "Omega")
    if (variances < 0).any():
        raise InputError("a variance cannot be negative.", place="Omega")
    return variances
