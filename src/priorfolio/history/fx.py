"""Exchange rates, as known on each day."""

import math
import re
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError, listed
from priorfolio.core.table import Table
from priorfolio.history.dates import Days, iso
from priorfolio.history.panel import Layout, Panel, layout_of, read_panel
from priorfolio.history.spacing import typical_step
from priorfolio.history.tidy import check_prices

_HEADING = re.compile(r"([A-Z]{3})(?:[ /._-]?([A-Z]{3}))?(=X| CURNCY)?")
_FRESH = 5  # days; Easter leaves a daily rate four days old
_FEWEST_NEW = 0.6  # share of days with a rate of their own; a 7-day calendar leaves 5 in 7
# Units to the dollar, in order of magnitude only: enough to see a rate that is upside down.
_ROUGHLY = {
    **dict.fromkeys(["USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD"], 1),
    **dict.fromkeys(["SEK", "NOK", "DKK", "HKD", "CNY", "CNH", "ZAR", "MXN"], 8),
    **dict.fromkeys(["CZK", "TWD", "THB", "INR", "PHP"], 35),
    **dict.fromkeys(["JPY", "HUF", "ISK"], 150),
    **dict.fromkeys(["KRW", "CLP", "COP"], 1200),
    **dict.fromkeys(["IDR", "VND"], 15000),
}


@dataclass(frozen=True)
class Leg:
    """A column that gives the price of one `unit` in `quote`."""

    column: Hashable
    unit: str
    quote: str


@dataclass(frozen=True, eq=False)
class ExchangeRates:
    table: Table
    base: str

    @cached_property
    def _layout(self) -> Layout:
        return layout_of(self.table)

    @cached_property
    def routes(self) -> dict[str, tuple[tuple[Leg, int], ...]]:
        """By currency, the fewest columns, each to the power ±1, that give base per unit."""
        legs = []
        for column in sorted(self._layout.frame.columns, key=str):
            if match := _HEADING.fullmatch(str(column).strip().upper()):
                unit, quote, vendor = match.groups()
                if quote is None and vendor == "=X":  # Yahoo's JPY=X is yen to the dollar
                    legs.append(Leg(column, "USD", unit))
                elif quote or not vendor:  # Bloomberg's lone codes go either way round
                    legs.append(Leg(column, unit, quote or self.base))
        routes: dict[str, tuple[tuple[Leg, int], ...]] = {self.base: ()}
        reached = deque([self.base])
        while reached:
            known = reached.popleft()
            for leg in legs:
                for near, far, power in ((leg.quote, leg.unit, 1), (leg.unit, leg.quote, -1)):
                    if near == known and far not in routes:
                        routes[far] = (*routes[known], (leg, power))
                        reached.append(far)
        return routes

    def on(self, currency: str, days: Days, *, latest: bool = False) -> Vector:
        """(days,) base per unit. With `latest`, a rate may be as old as the file's spacing."""
        rates = np.ones(len(days))
        for leg, power in self.routes[currency]:
            panel = self._column(leg, int(days.max()))
            rows = panel.days.searchsorted(days, side="right") - 1
            fresh = _FRESH + (typical_step(panel.days[-13:]) if latest else 0)
            unknown = (rows < 0) | (days - panel.days[rows] > fresh)
            if not latest and len(np.unique(rows)) < _FEWEST_NEW * len(np.unique(days)):
                unknown |= days != panel.days[rows]
            if unknown.any():
                raise self._no_rate(leg, np.unique(days[unknown]))
            rates *= panel.values[rows, 0] ** power
        return rates

    def _column(self, leg: Leg, until: int) -> Panel:
        panel = read_panel(self._layout, self.table.source, [], names=[leg.column], until=until)
        if not len(panel.days):
            raise self._no_rate(leg, np.array([until]))
        check_prices(panel)
        rate = float(panel.values[-1, 0])
        if leg.unit in _ROUGHLY and leg.quote in _ROUGHLY:
            expected = math.log(_ROUGHLY[leg.quote] / _ROUGHLY[leg.unit])
            if abs(expected) > 2 and expected * math.log(rate) < 0:
                raise InputError(
                    f'"{leg.column}" says that 1 {leg.unit} costs {rate:g} {leg.quote}, which '
                    "looks upside down.",
                    place=self.table.source,
                    hint=f'If it is {leg.unit} per {leg.quote}, call it "{leg.quote}{leg.unit}".',
                )
        return panel

    def _no_rate(self, leg: Leg, days: Days) -> InputError:
        return InputError(
            f'"{leg.column}" has no recent rate on {listed(map(iso, days), 6)}.',
            place=self.table.source,
            hint="Give rates for the whole window, at least as often as the prices.",
        )
