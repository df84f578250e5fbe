"""Matching by name. Below this, arrays share one order and carry no labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Array, Indices, Vector
from priorfolio.core.errors import InputError, listed, nearest


def folded(name: object) -> str:
    """A name without the differences that people do not mean: case and spacing."""
    return " ".join(str(name).split()).casefold()


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with " (2)", " (3)" and so on after each repeat."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def require_distinct(labels: pd.Index, place: str) -> None:
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        raise InputError(
            f"listed more than once: {listed(repeated)}.", place=place, hint="Keep one of each."
        )


def positions(wanted: pd.Index, offered: pd.Index, place: str) -> Indices:
    """Where each wanted label is among those offered, or −1. Exact matches come first."""
    if offered is wanted or offered.equals(wanted):
        return np.arange(len(wanted))
    require_distinct(offered, place)
    found: Indices = offered.get_indexer(wanted)
    if (found < 0).any():
        spare: dict[str, list[int]] = {}
        for position in np.setdiff1d(np.arange(len(offered)), found).tolist():
            spare.setdefault(folded(offered[position]), []).append(position)
        for missing in (found < 0).nonzero()[0].tolist():
            if len(alike := spare.pop(folded(wanted[missing]), [])) == 1:
                found[missing] = alike[0]
    return found


def mismatch(missing: pd.Index, extra: pd.Index, place: str, hint: str) -> InputError:
    """The error for two lists of names that should agree."""
    parts = [f"nothing for {listed(missing)}"] if len(missing) else []
    parts += [f"unknown: {listed(extra)}"] if len(extra) else []
    known = [str(name) for name in missing[:2000]]
    guesses = [
        f'"{near}" for "{name}"' for name in extra[:5] if (near := nearest(str(name), known))
    ]
    guess = f"Did you mean {listed(guesses)}? " if guesses else ""
    return InputError(f"{'; '.join(parts)}.", place=place, hint=guess + hint)


def matched(wanted: pd.Index, offered: pd.Index, place: str) -> Indices:
    """`positions`, where both must hold the same names."""
    found = positions(wanted, offered, place)
    if len(offered) != len(wanted) or (found < 0).any():
        extra = offered.delete(found[found >= 0])
        raise mismatch(wanted[found < 0], extra, place, "Every input must name the same assets.")
    return found


def numbers(values: Any, place: str) -> Array:
    """Anything array-like as floats, with NaN for what is missing. It may share memory."""
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            array = values.to_numpy()
            return array if array.dtype == float else values.to_numpy(float, na_value=np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected numbers ({error}).", place=place) from None


def labelled(values: Any) -> Any:
    """A dict or a one-column table as a Series; anything else as it is."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    return pd.Series(dict(values)) if isinstance(values, Mapping) else values


def align(values: Any, labels: pd.Index, place: str, *, absent: float | None = None) -> Vector:
    """A new (assets,) array from a Series or dict by name, or from a plain array by position.

    `absent` stands in for assets that are not named; without it they are an error.
    """
    values = labelled(values)
    array = numbers(values, place)
    if not isinstance(values, pd.Series):
        if array.shape != (len(labels),):
            raise InputError(
                f"expected one number for each of {len(labels)} assets, not shape {array.shape}.",
                place=place,
                hint="Pass a pandas Series indexed by asset.",
            )
        array = array.copy()
    elif values.index is labels or values.index.equals(labels):
        array = array.copy()
    elif absent is None:
        array = array[matched(labels, values.index, place)]
    else:
        found = positions(labels, values.index, place)
        outside = array != absent
        outside[found[found >= 0]] = False
        if outside.any():
            error = mismatch(labels[found < 0], values.index[outside], place, "")
            raise InputError(
                f"not among the assets: {listed(values.index[outside])}.",
                place=place,
                hint=f"{error.hint}Add each to the universe, or leave it out here.",
            )
        array = np.append(array, absent)[found]
    if not np.isfinite(array).all():
        raise InputError(
            f"no usable number for {listed(labels[~np.isfinite(array)])}.",
            place=place,
            hint="Give each a finite value.",
        )
    return array
