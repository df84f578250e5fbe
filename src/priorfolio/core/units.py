"""Percentages and spans of time, as people write them."""

import math
import re
from numbers import Real

import pandas as pd

from priorfolio.core.errors import InputError

NUMBER = r"[+\-−–]?\s?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d{1,3})?"
UNIT = r"%|percent\b|per cent\b|pct\b|bps?\b|basis points?\b"
_FRACTION = re.compile(rf"({NUMBER})\s*({UNIT})?", re.IGNORECASE)
_SPAN = re.compile(r"(\d+(?:[.,]\d+)?)\s*(d|days?|w|weeks?|m|mos?|months?|y|yrs?|years?)")
DAYS_A_YEAR = 365.25
_YEARS_IN = {"d": 1 / DAYS_A_YEAR, "w": 7 / DAYS_A_YEAR, "m": 1 / 12, "y": 1.0}
_PLAIN_DIGITS = str.maketrans({"−": "-", "–": "-", ",": "."})


def scaled(digits: str, unit: str | None) -> float:
    """The value of a match of `NUMBER` followed by a match of `UNIT`."""
    number = float("".join(digits.translate(_PLAIN_DIGITS).split()))
    if not unit:
        return number
    return number / (10_000 if unit[0] in "bB" else 100)


def fraction(value: object, *, place: str = "", bare_limit: float = 1.0) -> float:
    """Read "4%", "10bp" or 0.04.

    A number without a unit that is larger than `bare_limit` is refused: it is almost
    surely a percentage that lost its sign.
    """
    number, unit = math.nan, None
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
    elif isinstance(value, str) and (match := _FRACTION.fullmatch(value.strip())):
        number, unit = scaled(match[1], match[2]), match[2]
    if not math.isfinite(number):
        raise InputError(
            f'"{value}" is not a percentage.', place=place, hint='Write it like "4%" or 0.04.'
        )
    if unit is None and abs(number) > bare_limit:
        raise missing_percent_sign(number, place=place)
    return number


def missing_percent_sign(number: float, *, place: str, excerpt: str = "") -> InputError:
    return InputError(
        f"{number:g} would mean {percent(number)}.",
        place=place,
        excerpt=excerpt,
        hint=f'If you mean {number:g}%, write "{number:g}%" or {number / 100:g}.',
    )


def percent(value: float, digits: int = 2) -> str:
    """`4%`, `12.25%`: without trailing zeros, and never a non-zero value as `0%`."""
    rounded = round(100 * value, digits)
    if rounded == 0 and abs(value) > 1e-12:
        return f"{100 * value:.1g}%"
    return f"{rounded + 0.0:,.10g}%"


def years(value: object, *, place: str = "") -> float:
    """Read a span such as "5y", "6m", "13w" or "90 days" as a positive number of years."""
    match = _SPAN.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    span = scaled(match[1], None) * _YEARS_IN[match[2][0]] if match else 0.0
    if not 0 < span <= 200:
        raise InputError(
            f'"{value}" is not a span of time between a day and 200 years.',
            place=place,
            hint='Write a positive number and a unit, like "5y", "6m", "13w" or "90d".',
        )
    return span


def years_before(date: pd.Timestamp, span: float) -> pd.Timestamp:
    """The date `span` years earlier: by the calendar for whole months, month end to month end."""
    months = round(12 * span)
    if abs(12 * span - months) > 1e-9:
        return date - pd.Timedelta(days=round(DAYS_A_YEAR * span))
    earlier = date - pd.DateOffset(months=months)
    return earlier + pd.offsets.MonthEnd(0) if date.is_month_end else earlier
