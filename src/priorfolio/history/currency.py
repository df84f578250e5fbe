"""Which currency each asset is in, and how to bring it to the base currency."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.table import Table
from priorfolio.history.dates import Days, day_of
from priorfolio.history.fx import ExchangeRates
from priorfolio.history.panel import MOST_NAMED, Panel

_HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "p": "GBP", "ZAc": "ZAR", "ZAC": "ZAR", "ILA": "ILS"}
WHOLE_UNITS = "whole"  # in place of a sign: the asset's own currency, but never its pence
_SIGNS = {
    "$": "USD CAD AUD NZD HKD SGD MXN TWD CLP COP ARS",
    "¥": "JPY CNY CNH",
    "KR": "SEK NOK DKK ISK",
    **{"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₪": "ILS", "₺": "TRY", "₽": "RUB"},
    **{"US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD"},
    **{"HK$": "HKD", "S$": "SGD", "R$": "BRL", "MX$": "MXN", "NT$": "TWD", "FR": "CHF"},
    **{"SFR": "CHF", "ZŁ": "PLN", "KČ": "CZK", "R": "ZAR", "RMB": "CNY"},
}


@dataclass(frozen=True, eq=False)
class Conversion:
    names: Sequence[Hashable]
    base: str
    currencies: Sequence[str]  # (assets,) pence count as GBP
    price_units: Vector  # (assets,) 0.01 where prices are in pence or cents, else 1
    rates: ExchangeRates | None  # None when only such units need converting
    notices: tuple[str, ...]

    def cap_factors(self, date: pd.Timestamp) -> Vector:
        """(assets,) to base currency as known on `date`. Caps are in pounds, never pence."""
        factors = np.ones(len(self.currencies))
        for rates, currency, members in self._foreign():
            factors[members] = rates.on(currency, np.array([day_of(date)]), latest=True)[0]
        return factors

    def price_factors(self, date: pd.Timestamp) -> Vector:
        """(assets,) from a quoted price to base currency, as known on `date`."""
        return self.price_units * self.cap_factors(date)

    def in_base(self, returns: Panel, opens: Days, assets: Indices) -> Matrix:
        """The local `returns` of `assets`, over periods from `opens`, as base-currency returns.

        Rates that start with the first period's end cost that one return.
        """
        values, problems = returns.values.copy(), Problems()
        for rates, currency, members in self._foreign():
            if not returns.dated:
                raise InputError("Converting currencies takes dates.", place=returns.source)
            columns = members[assets]
            needed = (~np.isnan(values[:, columns])).sum(axis=1) > 0
            try:
                rates.on(currency, opens[:1])
            except InputError:
                needed[0] = False
            growth = np.full(len(values), np.nan)
            if needed.any():
                with problems.gather():
                    both = rates.on(currency, np.append(opens[needed], returns.days[needed]))
                    growth[needed] = both[len(both) // 2 :] / both[: len(both) // 2]
            values[:, columns] = (1 + values[:, columns]) * growth[:, None] - 1
        problems.raise_any()
        return values

    def refuse_foreign_cash(self, cash: Mask) -> None:
        if foreign := [
            self.names[a] for a in cash.nonzero()[0].tolist() if self.currencies[a] != self.base
        ]:
            raise InputError(
                f"Cash in another currency is not riskless in {self.base}: {listed(foreign)}.",
                place="kind",
                hint="Leave its kind blank and give it a column of prices; 1 throughout will do.",
            )

    def _foreign(self) -> list[tuple[ExchangeRates, str, Mask]]:
        codes = np.array(self.currencies)
        foreign = sorted(set(self.currencies) - {self.base})
        return [(self.rates, code, codes == code) for code in foreign] if self.rates else []


def conversion_for(
    names: Sequence[Hashable],
    currencies: Sequence[str | None],
    signs: Mapping[str, str],
    base_currency: str | None,
    fx: Table | None,
) -> Conversion | None:
    """How to convert the universe to one currency; None if it is in one already.

    Parameters
    ----------
    currencies
        (assets,) codes as the user declared them; None where blank.
    signs
        By asset, the sign or code seen in its cells.
    fx
        Dated rates. "EUR" is base currency per euro; "EURUSD", "EUR/USD" and "EURUSD=X" are
        dollars per euro. Rates are inverted and crossed as needed.

    Raises
    ------
    InputError
        For a mixture that cannot be converted, or a currency that cannot be told.
    """
    if not signs and fx is None and not any(currencies):
        return None
    base = _base(base_currency, fx)
    possible, units = _possible_currencies(names, currencies, signs)
    known = [codes for codes in possible if codes]
    shared = frozenset.intersection(*known) if known else frozenset()
    if base is None and known and not shared:
        raise InputError(
            f"The assets are in several currencies: {_by_currency(names, possible)}.",
            place="currency",
            hint='Set base_currency = "USD" (or yours) and fx = "fx.csv" under [data].',
        )
    if not known and fx is not None:
        raise InputError(
            "There are exchange rates, but no asset has a currency.",
            place=fx.source,
            hint="Add a currency column to the assets table.",
        )
    if base is None or not known or base in shared:
        if (units == 1).all():
            return None
        base = base or min(shared)
        possible = [frozenset([base])] * len(names)
    rates = None if fx is None else ExchangeRates(fx, base)
    settled = _settled(names, possible, base, rates)
    notices = []
    if len(minor := (units != 1).nonzero()[0]):
        notices.append(
            f"The prices of {listed(names[a] for a in minor.tolist())} are in pence or cents, "
            "and were divided by 100. Their market caps are taken to be in whole units."
        )
    routes = rates.routes if rates else {}
    for code in sorted(set(settled) - {base}):
        members = listed(name for name, own in zip(names, settled, strict=True) if own == code)
        legs = (f'"{leg.column}" as {leg.quote} per {leg.unit}' for leg, _ in routes[code])
        notices.append(f"Converted {members} from {code} to {base}, unhedged, with {listed(legs)}.")
    return Conversion(names, base, settled, units, rates, tuple(notices))


def is_hundredth(sign: str) -> bool:
    return _meaning(sign)[1] != 1


def possible_codes(sign: str | None) -> frozenset[str]:
    return _meaning(sign)[0]


def _meaning(written: str | None) -> tuple[frozenset[str], float]:
    """The currencies that a sign or code may stand for, and the size of its unit."""
    text = written.strip() if isinstance(written, str) else ""
    if whole := _HUNDREDTHS.get(text) or _HUNDREDTHS.get(text.upper()):
        return frozenset([whole]), 0.01
    code = text.upper().rstrip(".")
    return frozenset(_SIGNS[code].split() if code in _SIGNS else filter(None, [code])), 1.0


def _base(written: str | None, fx: Table | None) -> str | None:
    if written is None and fx is None:
        return None
    codes, unit = _meaning(written)
    if len(codes) != 1 or unit != 1 or len(min(codes)) != 3:
        raise InputError(
            f'"{written}" is not a base currency.' if written else "fx needs a base currency.",
            place="base_currency",
            hint='Give a three-letter code, like base_currency = "USD" or "GBP".',
        )
    return min(codes)


def _possible_currencies(
    names: Sequence[Hashable], currencies: Sequence[str | None], signs: Mapping[str, str]
) -> tuple[list[frozenset[str]], Vector]:
    possible, units, clashes = [], [], []
    # A file that writes "C$" on some assets means another dollar by a plain "$".
    marked = {sign for name in names if "$" in (sign := signs.get(str(name), "$"))} - {"$"}
    other_dollars = frozenset().union(*(_meaning(sign)[0] for sign in marked))
    for name, currency in zip(names, currencies, strict=True):
        (declared, unit), (seen, seen_unit) = _meaning(currency), _meaning(signs.get(str(name)))
        # "£" beside GBp is no clash: it may be the sign on the market cap.
        if declared and seen and (not declared & seen or seen_unit < unit):
            clashes.append(f'{name} is declared {currency} but written in "{signs[str(name)]}"')
        possible.append(
            declared & seen or declared or (seen - other_dollars if len(seen) > 1 else seen)
        )
        units.append(min(unit, seen_unit))
    if clashes:
        raise InputError(
            f"{listed(clashes, MOST_NAMED)}.",
            place="currency",
            hint="Give each asset the currency in which its prices are quoted.",
        )
    return possible, np.array(units)


def _by_currency(names: Sequence[Hashable], possible: Sequence[frozenset[str]]) -> str:
    sign_of = {frozenset(codes.split()): sign for sign, codes in _SIGNS.items() if " " in codes}
    members: dict[str, list[Hashable]] = {}
    for name, codes in zip(names, possible, strict=True):
        if codes:
            members.setdefault(sign_of.get(codes) or min(codes), []).append(name)
    return "; ".join(f"{listed(group, 6)} in {code}" for code, group in sorted(members.items()))


def _settled(
    names: Sequence[Hashable],
    possible: Sequence[frozenset[str]],
    base: str,
    rates: ExchangeRates | None,
) -> list[str]:
    """One currency an asset. A sign such as "$" counts only if one of its meanings is in use."""
    usable = set(rates.routes) if rates else {base}
    choices = [codes if len(codes) == 1 else codes & usable for codes in possible]
    problems = Problems()
    if unclear := [name for name, codes in zip(names, choices, strict=True) if len(codes) != 1]:
        problems.add(
            InputError(
                f"The currency of {listed(unclear, MOST_NAMED)} is not clear, and not every asset "
                f"is in {base}.",
                place="currency",
                hint="Fill in the currency column of the assets table, and give fx under [data].",
            )
        )
    lacking = [codes - usable if len(codes) == 1 else frozenset() for codes in choices]
    if any(lacking):
        code = min(frozenset().union(*lacking))
        problems.add(
            InputError(
                f"There is no exchange rate to {base} for {_by_currency(names, lacking)}.",
                place=rates.table.source if rates else "fx",
                hint=f'Give fx = "fx.csv" under [data], with dates and a column such as '
                f'"{code}{base}" ({base} per {code}).',
            )
        )
    problems.raise_any()
    return [min(codes) for codes in choices]
