"""Row labels as dates. Inside this package a date is a count of days since 1970."""

import re
from datetime import date
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import InputError
from priorfolio.core.units import DAYS_A_YEAR

Days: TypeAlias = NDArray[np.int64]

NO_DATE = np.iinfo(np.int64).min  # NaT
YEAR = DAYS_A_YEAR
_PERIODS = ((r"\d{4}", "%Y", "Y"), (r"\d{6}", "%Y%m", "M"), (r"\d{4}-\d\d", "%Y-%m", "M"))
_CLOCK = re.compile(r"[T ]\d\d?:\d\d.*")
_SEPARATORS = re.compile(r"[\s/.,-]+")
_SPELLINGS = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y")
_EITHER_ORDER = ("%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y")


def day_of(when: date) -> int:
    """The day on the local calendar; the time of day and the zone are dropped."""
    return pd.Timestamp(when).toordinal() - date(1970, 1, 1).toordinal()


def timestamp(day: int | np.integer[Any]) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(int(day), "D"))


def iso(day: int | np.integer[Any]) -> str:
    return str(np.datetime64(int(day), "D"))


def date_index(days: Days) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(days.view("M8[D]").astype("M8[us]"))


def weekday(days: Days) -> Days:
    """Monday is 0."""
    return (days + 3) % 7


def read_days(labels: pd.Index, place: str) -> Days | None:
    """The day of each label, `NO_DATE` for a blank; None if the labels are not dates at all.

    A month, quarter or year stands for its last day, when its figure is first known.
    """
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp(how="end")
    if isinstance(labels, pd.DatetimeIndex):
        local = labels if labels.tz is None else labels.tz_localize(None)
        days = np.asarray(local.values).astype("M8[D]").view(np.int64)
        return days if labels.tz is None else days + _eastern_midnights(local)
    if isinstance(labels, pd.RangeIndex | pd.MultiIndex):
        return None
    text = pd.Index([_spelled(label) for label in labels], dtype=object)
    written = np.asarray(text != "")
    found = _parse(text[written], place) if written.any() else None
    if found is None:
        return None
    days = np.full(len(text), NO_DATE)
    days[written] = found
    return days


def _eastern_midnights(stamps: pd.DatetimeIndex) -> Mask:
    """The stamps that belong to the next day.

    Joining markets from several zones turns the index to UTC, where Monday in Tokyo or Paris
    begins on Sunday. Such stamps run from Sunday to Thursday.
    """
    late: Mask = np.asarray(stamps.hour >= 10)
    days = set(stamps.day_of_week[late])
    return late & (days == {6, 0, 1, 2, 3})


def _spelled(label: Any) -> str:
    if label is None or label is pd.NA or label != label:
        return ""
    if isinstance(label, pd.Period):
        label = label.end_time
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return _SEPARATORS.sub("-", _CLOCK.sub("", str(label).strip()))


def _parse(text: pd.Index, place: str) -> Days | None:
    def attempt(spelling: str) -> pd.DatetimeIndex:
        parsed = pd.DatetimeIndex(pd.to_datetime(text, format=spelling, errors="coerce"))
        # Row numbers and identifiers can pass for years, but not for these.
        return pd.DatetimeIndex(parsed.where((parsed.year >= 1700) & (parsed.year <= 2200)))

    for pattern, spelling, period in _PERIODS:
        if all(re.fullmatch(pattern, label) for label in text):
            parsed = attempt(spelling)
            return None if parsed.hasnans else read_days(parsed.to_period(period), place)
    attempts, readings = [], []
    for spelling in _SPELLINGS + _EITHER_ORDER:
        attempts.append(parsed := attempt(spelling))
        if not parsed.hasnans:
            readings.append(np.asarray(parsed.values).astype("M8[D]").view(np.int64))
            if spelling in _SPELLINGS:
                break
    if readings:
        return _evenly_spaced(readings, text[0], place)
    unread = text[min((parsed.isna() for parsed in attempts), key=np.count_nonzero)]
    if 2 * len(unread) > len(text):
        return None
    raise InputError(
        f'"{unread[0]}" is not a date, or is not written like the other dates.',
        place=place,
        hint="Correct or remove that row.",
    )


def _evenly_spaced(readings: list[Days], example: str, place: str) -> Days:
    """Of day first and month first, the reading that makes a regular series."""
    if len(readings) == 1 or np.array_equal(readings[0], readings[1]):
        return readings[0]
    steps = [np.diff(np.unique(days)) for days in readings]
    # A weekend makes the longest step of daily data a few times the shortest.
    even = [len(step) > 0 and step.max() <= 5 * step.min() for step in steps]
    if sum(even) == 1:
        return readings[even.index(True)]
    raise InputError(
        f'"{example}" could be day first or month first, and no row settles it.',
        place=place,
        hint="Convert the dates first, with pd.to_datetime(..., dayfirst=True or False).",
    )
