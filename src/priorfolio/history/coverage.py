"""What each asset's returns cover: late starts, gaps, early ends, and too little."""

import numpy as np

from priorfolio.core.arrays import Indices
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.returns import FEWEST_RETURNS
from priorfolio.history.dates import YEAR
from priorfolio.history.panel import MOST_NAMED, Panel, counted, runs, spans
from priorfolio.history.spacing import LONGEST_CLOSURE

_SAME = 1e-9  # returns this close differ by floating-point rounding only


def check_length(count: int, panel: Panel) -> None:
    if count < FEWEST_RETURNS:
        raise InputError(
            f"{counted(count, 'return')} for {counted(len(panel.names), 'asset')} is too short to "
            f"estimate risk; it takes at least {FEWEST_RETURNS}.",
            place=panel.source,
            hint='Give a longer history or a longer window (window = "10y"), or give a covariance.',
        )


def check_coverage(returns: Panel, periods_per_year: float, notices: list[str]) -> dict[int, int]:
    """Refuse assets whose risk cannot be estimated. Gives the last row of each ended asset."""
    values, problems = returns.values, Problems()
    missing = np.isnan(values)
    ragged = bool(missing.any())
    counts = len(values) - missing.sum(axis=0) if ragged else np.full(values.shape[1], len(values))
    if len(few := (counts < FEWEST_RETURNS).nonzero()[0]):
        shown = listed((f"{returns.names[a]} has {counts[a]}" for a in few), MOST_NAMED)
        problems.add(
            InputError(
                f"Estimating an asset's risk takes at least {FEWEST_RETURNS} returns. From "
                f"{returns.when(0)} to {returns.when(-1)}, {shown}.",
                place=returns.source,
                hint="Remove it from the universe, or give it more history.",
            )
        )
    quiet = (~(np.abs(values[-4:]) > 0).any(axis=0) & (counts >= FEWEST_RETURNS)).nonzero()[0]
    if len(flat := quiet[~(np.abs(values[:, quiet]) > 0).any(axis=0)]):
        problems.add(
            InputError(
                f"{returns.named(flat, MOST_NAMED)} did not move from {returns.when(0)} to "
                f"{returns.when(-1)}: either cash, or a price that is no longer updated.",
                place=returns.source,
                hint='For cash, put "cash" in the kind column of the assets table. Otherwise '
                "remove it from the universe.",
            )
        )
    problems.raise_any()
    if not ragged:
        return {}
    first, last = spans(~missing)
    if len(late := first.nonzero()[0]):
        shown = listed(
            f"{returns.names[a]} ({counts[a]:,} from {returns.when(first[a])})" for a in late
        )
        notices.append(f"{returns.source}: returns start late for {shown}.")
    assets, firsts, lengths = runs(missing)
    if len(inner := ((firsts > 0) & (firsts + lengths < len(values))).nonzero()[0]):
        gaps = [
            f"{returns.names[assets[i]]} from {returns.when(firsts[i])} to "
            f"{returns.when(firsts[i] + lengths[i] - 1)}"
            for i in inner[np.argsort(-lengths[inner], kind="stable")[:12]]
        ]
        notices.append(
            f"{returns.source}: gaps leave no return for "
            f"{listed(gaps + [''] * (len(inner) - len(gaps)))}. Nothing was filled in."
        )
    return _ended(returns, last, periods_per_year, notices)


def _ended(
    returns: Panel, last: Indices, periods_per_year: float, notices: list[str]
) -> dict[int, int]:
    silence = (returns.days[-1] - returns.days[last]) * (
        1 if returns.dated else YEAR / periods_per_year
    )
    ended = silence > LONGEST_CLOSURE
    for assets, meaning in (
        (ended, "has ended, so it is not bought"),
        (~ended & (silence > 0), "is a few days behind"),
    ):
        if assets.any():
            shown = listed(
                f"{returns.names[a]} ({returns.when(last[a])})" for a in assets.nonzero()[0]
            )
            notices.append(f"{returns.source}: the history of {shown} {meaning}.")
    return {int(asset): int(last[asset]) for asset in ended.nonzero()[0]}


def note_twins(returns: Panel, notices: list[str]) -> None:
    """Name the assets whose returns are the same throughout."""
    values = returns.values
    # Twins agree on any weighted sum, so sorting by one brings them together.
    probe = np.cos(np.arange(len(values)) ** 2.0)
    marks = probe @ values
    if (ragged := np.isnan(marks)).any():
        marks[ragged] = probe @ np.nan_to_num(values[:, ragged])
    order = marks.argsort(kind="stable")
    groups: list[list[int]] = []
    for place in (np.diff(marks[order]) < _SAME * len(values)).nonzero()[0]:
        one, other = order[place : place + 2].tolist()
        if np.allclose(values[:, one], values[:, other], rtol=0, atol=_SAME, equal_nan=True):
            if not groups or groups[-1][-1] != one:
                groups.append([one])
            groups[-1].append(other)
    if groups:
        shown = listed(" = ".join(str(returns.names[a]) for a in sorted(g)) for g in groups)
        notices.append(
            f"{returns.source}: some assets have the same returns throughout: {shown}. "
            "Check that no column was copied by mistake."
        )
