"""Splits, declared and suspected, and moves that no market makes."""

import json
import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.units import percent
from priorfolio.history.dates import day_of, iso
from priorfolio.history.options import HistoryOptions
from priorfolio.history.panel import Panel, runs

Move: TypeAlias = tuple[Hashable, int, float]  # the asset, the panel's row, and 1 + the return

_RATIOS = np.array([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 1000])
_IMPOSSIBLE_RISE = 10.0  # times, in one step
_IMPOSSIBLE_FALL = 1 / 50  # a change from pence to pounds, more often than not
_BAD_TICK = 3.0  # times, up or down, and undone in the next step
_NEIGHBOURS = 30  # rows on each side that show what an ordinary move was at the time
# In ordinary moves: how unusual a jump must be to pass for a split. A fall of a third is a common
# bad day for a volatile share, so 3-for-2 needs far more evidence than 2-for-1.
_UNUSUAL, _UNUSUAL_FOR_A_THIRD = 4.0, 15.0
_SMALLEST_FALL, _SMALLEST_RISE = -0.28, 0.6  # a milder move is never taken for a split
_WILDEST_MARKET = 0.2  # past it, the others may have been rebased on the same day
_MOST_LISTED = 200


def apply_splits(panel: Panel, prices: bool, options: HistoryOptions, notices: list[str]) -> Panel:
    """Take the declared splits out of the moves. The latest prices stay as they are."""
    if not options.splits:
        return panel
    values, applied, problems = panel.values.copy(), [], Problems()
    for asset, row, ratio in _declared(panel, options):
        column, name = values[:, asset], panel.names[asset]
        earlier = column[:row][~np.isnan(column[:row])]
        if ratio == 1 or (prices and not len(earlier)):
            continue
        growth = column[row] / earlier[-1] if prices else 1 + column[row]
        if growth > 0 and abs(math.log(growth * ratio)) > max(abs(math.log(growth)), 0.2):
            problems.add(
                InputError(
                    f"{name} moved {percent(growth - 1, 1)} on {panel.when(row)}; a split of "
                    f"{ratio:g} would make that {percent(growth * ratio - 1, 1)}.",
                    place="splits",
                    hint="Give new shares per old share (4 for 4-for-1, 0.1 for 1-for-10) and "
                    "the first date at the new price. Prices adjusted already need no entry.",
                )
            )
        if prices:
            column[:row] /= ratio
        else:
            column[row] = growth * ratio - 1
        applied.append(f"{name} on {panel.when(row)} ({ratio:g} for 1)")
    problems.raise_any()
    if applied:
        notices.append(f"{panel.source}: adjusted for the splits of {listed(applied)}.")
    return replace(panel, values=values)


def _declared(panel: Panel, options: HistoryOptions) -> list[tuple[int, int, float]]:
    """The asset, first row at the new price, and ratio of each entry inside the panel's dates."""
    found = []
    for asset, name in enumerate(panel.names if options.splits and panel.dated else ()):
        for date, ratio in options.splits.get(str(name), {}).items():
            later = (panel.days >= day_of(date)) & ~np.isnan(panel.values[:, asset])
            if day_of(date) >= panel.days[0] and later.any():
                found.append((asset, int(later.argmax()), float(ratio)))
    return found


def check_moves(
    panel: Panel,
    returns: Matrix,
    prices: bool,
    adjusted: frozenset[str],
    options: HistoryOptions,
    notices: list[str],
) -> None:
    """Refuse likely splits and impossible moves among the returns from row to row of `panel`."""
    offset = int(prices)
    moves = _with_moves_across_gaps(panel, returns) if prices else returns
    falls, rises = np.fmin.reduce(moves), np.fmax.reduce(moves)
    trusted = options.adjusted or not prices
    fall, rise = (1 / _BAD_TICK - 1, _BAD_TICK - 1) if trusted else (_SMALLEST_FALL, _SMALLEST_RISE)
    suspects = ((falls < fall) | (rises > rise)).nonzero()[0]
    if not len(suspects):
        return
    confirmed = {(a, row - offset) for a, row, ratio in _declared(panel, options) if ratio == 1}
    impossible, splits, real = [], [], []
    scales = None if trusted else _ordinary_moves(returns)
    for asset in suspects.tolist():
        column = moves[:, asset]
        for row in ((column < fall) | (column > rise)).nonzero()[0].tolist():
            if (asset, row) in confirmed:
                continue
            move = (panel.names[asset], row + offset, 1 + float(column[row]))
            if _is_impossible(column, row, prices):
                impossible.append(move)
            elif scales is not None and str(panel.names[asset]) not in adjusted:
                if _is_like_a_split(returns, row, asset, scales):
                    splits.append(move)
                elif not np.isnan(returns[row, asset]):
                    real.append(move)
    if impossible or splits:
        raise _explain(panel, prices, impossible, splits, options)
    if real:
        real.sort(key=lambda move: min(move[2], 1 / move[2]))
        notices.append(
            f"{panel.source}: these large moves are taken as real, not as splits: "
            f"{_named(panel, real, 6)}."
        )


def _with_moves_across_gaps(panel: Panel, returns: Matrix) -> Matrix:
    """Those moves are never used, but a wild one shows that the prices before it are junk."""
    missing = np.isnan(panel.values)
    if not missing.any():
        return returns
    assets, firsts, lengths = runs(missing)
    inside = (firsts > 0) & (firsts + lengths < len(missing))
    assets, before, after = assets[inside], firsts[inside] - 1, (firsts + lengths)[inside]
    moves = returns.copy()
    moves[after - 1, assets] = panel.values[after, assets] / panel.values[before, assets] - 1
    return moves


def _is_impossible(column: Vector, row: int, prices: bool) -> bool:
    growth = 1 + float(column[row])
    # A last return near -100% is a bankruptcy. A last price like that may be a change of unit.
    trades_on = prices or bool((np.abs(column[row + 1 :]) > 0).any())
    if growth >= _IMPOSSIBLE_RISE or (growth <= _IMPOSSIBLE_FALL and trades_on):
        return True
    if 1 / _BAD_TICK < growth < _BAD_TICK:
        return False
    # Both legs of a bad tick are named, so that one edit or one line settles it.
    beside = 1 + column[[max(row - 1, 0), min(row + 1, len(column) - 1)]]
    return bool((np.abs(growth * beside - 1) < 0.15).any())


def _ordinary_moves(returns: Matrix) -> Vector:
    """(assets,) a standard deviation that one jump hardly changes."""
    sizes = np.minimum(np.abs(returns), 0.25)
    count = np.maximum((~np.isnan(sizes)).sum(axis=0), 1)
    scales: Vector = np.maximum(1.25 * np.nansum(sizes, axis=0) / count, 1e-6)
    return scales


def _is_like_a_split(returns: Matrix, row: int, asset: int, scales: Vector) -> bool:
    if not returns[row, asset] > -1:
        return False  # across a gap, so never used
    first = max(row - _NEIGHBOURS, 0)
    around = np.abs(np.delete(returns[first : row + _NEIGHBOURS + 1, asset], row - first))
    ordinary = 1.48 * _median(around)
    move = math.log1p(returns[row, asset])
    # In a crash the other assets move too; a split happens to one alone.
    others = np.delete(returns[row], asset)
    if len(others) >= 3:
        market = min(max(_median(others), -_WILDEST_MARKET), _WILDEST_MARKET)
        if market * move > 0:  # a calm asset follows the market only so far
            move -= math.log1p(market * min(scales[asset] / _median(scales), 1.0))
        ordinary *= min(max(1.48 * _median(np.abs(others) / np.delete(scales, asset)), 1.0), 2.0)
    # The period's real return comes on top of a split. 1-for-2 is rare, so a rise gets less room.
    slack = min(max(3 * ordinary, 0.05), 0.17 if move < 0 else 0.1)
    if abs(move) > math.log(2) - slack:
        return abs(move) > min(_UNUSUAL * ordinary, math.log(3.5))
    return abs(move + math.log(1.5)) < slack and -move > _UNUSUAL_FOR_A_THIRD * ordinary


def _median(values: Vector) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0


def _likely_ratio(growth: float) -> float:
    size = abs(math.log(max(growth, 1e-9)))
    ratio = float(_RATIOS[np.abs(np.log(_RATIOS) - size).argmin()])
    return ratio if growth < 1 else 1 / ratio


def _named(panel: Panel, moves: list[Move], most: int = _MOST_LISTED) -> str:
    return listed((f"{name} {g - 1:+,.1%} on {panel.when(row)}" for name, row, g in moves), most)


def _explain(
    panel: Panel, prices: bool, impossible: list[Move], splits: list[Move], options: HistoryOptions
) -> InputError:
    def line(adjust: bool) -> str:
        """The whole setting, with the entries that it has already, so that it can be pasted."""
        entries = {
            name: {iso(day_of(date)): ratio for date, ratio in ratios.items()}
            for name, ratios in options.splits.items()
        }
        for name, row, growth in impossible + splits:
            ratios, date = entries.setdefault(str(name), {}), panel.when(row)
            ratios[date] = ratios.get(date, 1) * _likely_ratio(growth) if adjust else 1
        tables = {
            name: _toml({date: f"{ratio:.6g}" for date, ratio in ratios.items()})
            for name, ratios in entries.items()
        }
        return f"    splits = {_toml(tables)}"

    problems, hints = [], []
    if impossible:
        problems.append(f"No market makes these moves: {_named(panel, impossible)}.")
        starts = {name: iso(day_of(date)) for name, date in options.starts.items()}
        # The price after the jump is good, but the return of that day is the jump itself.
        starts |= {str(name): iso(panel.days[row] + (not prices)) for name, row, _ in impossible}
        hints.append("Correct the data.")
        if panel.dated:
            hints[-1] += " Or, if what comes before is junk, put under [data]:"
            hints.append(f"    starts = {_toml(starts)}")
    if splits:
        problems.append(f"These moves look like unadjusted splits: {_named(panel, splits)}.")
    if panel.dated:
        hints += ["To adjust for splits, check the ratios and put under [data]:", line(True)]
        hints += ["To confirm the moves as real:", line(False)]
    if splits:
        hints += ["If all prices are adjusted for splits already:", "    adjusted = true"]
    return InputError(" ".join(problems), place=panel.source, hint="\n".join(hints))


def _toml(entries: Mapping[str, str]) -> str:
    def key(name: str) -> str:
        return (
            name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
        )

    return "{ " + ", ".join(f"{key(name)} = {value}" for name, value in entries.items()) + " }"
