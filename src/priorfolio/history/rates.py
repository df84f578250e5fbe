"""Cash rates and market caps, as known on a date."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from priorfolio.core import units
from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.table import Table
from priorfolio.history.dates import day_of, iso
from priorfolio.history.panel import MOST_NAMED, Layout, Panel, layout_of, read_panel, spans

_HIGHEST_DECIMAL = 0.2  # US bills peaked near 0.17; above this, percent is the likelier unit
_RATE_HEADINGS = ("cash_rate", "cash rate", "rate")
PERCENT_SETTING = "cash_rate_percent"


def cash_rate_on(
    table: Table, date: pd.Timestamp, percent: bool | None = None
) -> tuple[float, str]:
    """The annual cash rate known on `date`, as a decimal, and a notice.

    `percent` says whether 4.5 means 4.5%. Left unset, rates that may be in percent are refused.
    """
    layout, day = layout_of(table), day_of(date)
    panel = _known(layout, table.source, [_rate_column(layout, table.source)], day)
    written, percent = float(panel.values[-1, 0]), False if table.in_decimals else percent
    if day - panel.days[-1] > _shelf_life(panel):
        raise InputError(
            f"The last cash rate is from {panel.when(-1)}, too old for {iso(day)}.",
            place=table.source,
            hint='Add a recent rate, or state one: cash_rate = "4%".',
        )
    if percent is None and _may_be_percent(panel):
        raise InputError(
            f"The rates look like percentages: {written:g} on {panel.when(-1)} could be "
            f"{written:g}% or {100 * written:g}% a year.",
            place=table.source,
            hint=f"Set {PERCENT_SETTING} = true if it is {written:g}%, or false if not.",
        )
    rate = written / 100 if percent else written
    if not -0.1 < rate < 2:
        raise InputError(
            f"{100 * rate:g}% a year on {panel.when(-1)} is not a possible cash rate.",
            place=table.source,
            hint=f"Correct it, or check {PERCENT_SETTING}.",
        )
    return (
        rate,
        f"{table.source}: the cash rate is {units.percent(rate)} a year, from {panel.when(-1)}.",
    )


def caps_on(table: Table, names: Sequence[Hashable], date: pd.Timestamp) -> tuple[Vector, str]:
    """(assets,) each asset's latest market cap on or before `date`, and a notice."""
    day = day_of(date)
    panel = _known(layout_of(table), table.source, names, day)
    rows = spans(~np.isnan(panel.values))[1]
    caps: Vector = panel.values[rows, np.arange(len(rows))]
    blank, problems = np.isnan(caps), Problems()
    old = ~blank & (day - panel.days[rows] > _shelf_life(panel))

    def dated(assets: Sequence[int]) -> str:
        return listed(
            (f"{names[a]} ({caps[a]:g} on {panel.when(rows[a])})" for a in assets), MOST_NAMED
        )

    for faulty, problem, show in (
        (
            blank,
            f"There is no market cap on or before {iso(day)} for",
            partial(panel.named, most=MOST_NAMED),
        ),
        (old, f"The last market cap is too old for {iso(day)}:", dated),
        ((caps < 0) | (caps == np.inf), "A market cap cannot be negative or infinite:", dated),
    ):
        if faulty.any():
            problems.add(
                InputError(
                    f"{problem} {show(faulty.nonzero()[0].tolist())}.",
                    place=table.source,
                    hint="Give its cap (0 leaves it out of the benchmark), or remove the asset.",
                )
            )
    problems.raise_any()
    notice = f"{table.source}: the market caps are from {panel.when(-1)}"
    if len(earlier := (rows < len(panel.days) - 1).nonzero()[0]):
        notice += (
            f", but for {listed(f'{names[a]} ({panel.when(rows[a])})' for a in earlier.tolist())}"
        )
    return caps, notice + "."


def _known(layout: Layout, source: str, names: Sequence[Hashable], day: int) -> Panel:
    if layout.days is None:
        raise InputError(
            "The rows have no dates.", place=source, hint="Put dates in the first column."
        )
    panel = read_panel(layout, source, [], names=names, until=day)
    if not len(panel.days):
        raise InputError(
            f"There is no value on or before {iso(day)}.",
            place=source,
            hint="Add earlier rows, or choose a later as-of date.",
        )
    return panel


def _shelf_life(panel: Panel) -> float:
    """Days that a value stays good: a little past the longest recent wait for the next one."""
    if len(panel.days) == 1:
        return 366.0
    return max(45.0, 1.5 * float(np.diff(panel.days[-25:]).max()))


def _rate_column(layout: Layout, source: str) -> Hashable:
    columns: list[Hashable] = list(layout.frame.columns)
    if len(columns) != 1:
        columns = [name for name in columns if str(name).strip().casefold() in _RATE_HEADINGS]
    if len(columns) != 1:
        raise InputError(
            f"It is not clear which column holds the cash rate: {listed(layout.frame.columns)}.",
            place=source,
            hint='Keep one column of annual rates, or call it "rate".',
        )
    if columns[0] == "RF":
        raise InputError(
            "In Fama and French's files, RF is a day's or a month's return, not an annual rate.",
            place=source,
            hint='Give annual rates, and call the column "rate".',
        )
    return columns[0]


def _may_be_percent(panel: Panel) -> bool:
    rates = panel.values[:, 0]
    if np.abs(rates).max() > _HIGHEST_DECIMAL:
        return True
    # Near zero, 0.03 then 0.05 is an ordinary week in percent, but a shock in decimals.
    monthly_or_less = np.diff(panel.days) <= 31
    changes = np.abs(np.diff(rates))[monthly_or_less]
    changes = changes[changes > 0]
    return len(changes) >= 3 and float(np.median(changes)) > 0.0099
