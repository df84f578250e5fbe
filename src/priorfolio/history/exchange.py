"""Amounts that state their own currency: market caps, a broker's prices, and cash."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError, listed
from priorfolio.history.currency import WHOLE_UNITS, Conversion, is_hundredth, possible_codes
from priorfolio.history.dates import day_of
from priorfolio.history.fx import ExchangeRates

_HINT = (
    'Under [data], set base_currency and fx = "fx.csv" with a rate for each currency, and write '
    'codes such as "USD" in place of signs. Or give the amounts in the base currency.'
)


@dataclass(frozen=True, eq=False)
class Exchange:
    """Brings amounts to the base currency at one day's rates."""

    base: frozenset[str]  # several codes if only a sign such as "$" tells; none if nothing does
    rates: ExchangeRates | None
    conversion: Conversion | None
    day: pd.Timestamp

    def factors(self, signs: Sequence[str], place: str) -> Vector:
        """(assets,) for amounts written with `signs`; a bare one is in the asset's quoted unit."""
        own = self.conversion.price_units.tolist() if self.conversion else [1.0] * len(signs)
        units = [
            (0.01 if is_hundredth(sign) else 1.0) if sign else unit
            for sign, unit in zip(signs, own, strict=True)
        ]
        return self._rates(self._currencies(signs), place) * np.array(units, dtype=np.float64)

    def comparable(self, caps: Vector, signs: Sequence[str], place: str) -> Vector:
        """Caps in one currency. If they share one already, no rate is needed."""
        if self.conversion is None and not any(signs):
            return caps
        currencies, sized = self._currencies(signs), caps.nonzero()[0]
        used = [currencies[asset] for asset in sized.tolist()]
        if len(set(used)) > 1:
            caps = caps.copy()
            caps[sized] *= self._rates(used, place)
        return caps

    def cash(self, amounts: Mapping[str, float], place: str, notices: list[str]) -> float:
        """The total of cash `amounts` by sign, where "" is the base currency."""
        held = {sign: amount for sign, amount in amounts.items() if amount}
        stated = [codes for sign in held if (codes := possible_codes(sign))]
        if stated and len(self.base) != 1:
            shared = frozenset.intersection(*stated, self.base or stated[0])
            if not shared or (not self.base and "" in held and len(shared) == 1):
                shown = listed(f"{amount:,.2f} {sign}".strip() for sign, amount in held.items())
                problem = f"cash ({shown}) is not all in a known base currency."
                raise InputError(problem, place=place, hint=_HINT)
            if not self.base and len(shared) == 1:
                notices.append(f"{place}: all prices are taken to be in {min(shared)}, as cash is.")
        total = 0.0
        for sign, amount in held.items():
            rate = self._rate(possible_codes(sign), f"{place}, cash of {amount:,.2f} {sign}")
            total += (worth := amount * rate * (0.01 if is_hundredth(sign) else 1))
            if rate != 1:
                notices.append(
                    f"{place}: cash of {amount:,.2f} {sign} counts as {worth:,.2f} "
                    f"{min(self.base)}. The orders may spend it, so exchange it first."
                )
        return round(total, 8)

    def _currencies(self, signs: Sequence[str]) -> list[frozenset[str]]:
        own = [self.base] * len(signs)
        if self.conversion:
            own = [frozenset([code]) for code in self.conversion.currencies]
        meanings = {sign: possible_codes(sign) for sign in set(signs) - {"", WHOLE_UNITS}}
        rows = list(zip(signs, own, strict=True))
        # A "$" that is also on a yen asset is one reporting currency, not each asset's own dollar.
        reporting = {s for s, codes in rows if s in meanings and not meanings[s] & codes}
        return [meanings[sign] if sign in reporting else codes for sign, codes in rows]

    def _rates(self, currencies: Sequence[frozenset[str]], place: str) -> Vector:
        rates = {codes: self._rate(codes, place) for codes in dict.fromkeys(currencies)}
        return np.array([rates[codes] for codes in currencies])

    def _rate(self, codes: frozenset[str], place: str) -> float:
        if not codes or not self.base or codes & self.base:
            return 1.0
        usable = codes.intersection(self.rates.routes if self.rates else ())
        if self.rates is None or len(usable) != 1:
            shown = " or ".join(sorted(usable or codes))
            problem = (
                f"this could be {shown}." if usable else f"there is no exchange rate for {shown}."
            )
            raise InputError(problem, place=place, hint=_HINT)
        return float(self.rates.on(min(usable), np.array([day_of(self.day)]), latest=True)[0])
