"""What each asset's returns cover: late starts, gaps, early ends, and too little."""

from collections.abc import Callable

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.returns import FEWEST_RETURNS, has_missing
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


def check_coverage(returns: Panel, is_bill: Callable[[int], bool], notices: list[str]) -> None:
    """Refuse assets whose risk cannot be estimated, and name late starts and gaps.

    `is_bill` tells from an asset's whole history whether years of zero returns can be real.
    """
    values, problems = returns.values, Problems()
    missing = np.isnan(values) if has_missing(values) else np.zeros((0, values.shape[1]), bool)
    counts = len(values) - missing.sum(axis=0)
    if len(few := (counts < FEWEST_RETURNS).nonzero()[0]):
        shown = listed((f"{returns.names[a]} has {counts[a]}" for a in few.tolist()), MOST_NAMED)
        problems.add(
            InputError(
                f"Estimating an asset's risk takes at least {FEWEST_RETURNS} returns. From "
                f"{returns.when(0)} to {returns.when(-1)}, {shown}.",
                place=returns.source,
                hint="Remove it from the universe, or give it more history.",
            )
        )
    quiet = (~(np.abs(values[-4:]) > 0).any(axis=0) & (counts >= FEWEST_RETURNS)).nonzero()[0]
    if flat := [
        a for a in quiet.tolist() if not (np.abs(values[:, a]) > 0).any() and not is_bill(a)
    ]:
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
    if not missing.size:
        return
    first = spans(~missing)[0]
    if len(late := first.nonzero()[0]):
        shown = listed(
            f"{returns.names[a]} ({counts[a]:,} from {returns.when(first[a])})"
            for a in late.tolist()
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


def ended_assets(
    returns: Panel, quotes: Matrix, periods_per_year: float, notices: list[str]
) -> dict[int, int]:
    """The last good row of each asset that is no longer quoted, or has lost everything."""
    worthless = returns.values[-1] == -1
    if not has_missing(quotes[-1]) and not worthless.any():
        return {}
    last = spans(~np.isnan(quotes))[1]
    silence = returns.days[-1] - returns.days[last]
    ended = worthless | (
        silence * (1 if returns.dated else YEAR / periods_per_year) > LONGEST_CLOSURE
    )
    for assets, meaning in (
        (ended, "these histories have ended, so the assets are not bought"),
        (~ended & (silence > 0), "the last values of these assets are a few days old"),
    ):
        if assets.any():
            shown = listed(
                f"{returns.names[a]} ({returns.when(last[a])})"
                for a in assets.nonzero()[0].tolist()
            )
            notices.append(f"{returns.source}: {meaning}: {shown}.")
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
