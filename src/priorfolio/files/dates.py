"""A column of dates, and the evidence for which part is the day."""

import datetime as dt
import re

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask
from priorfolio.core.errors import InputError
from priorfolio.files.date_spellings import UNIX_TIME, UNIX_ZERO, readings
from priorfolio.files.options import DateOrder
from priorfolio.files.sheet import Block, Sheet

_ORDERS = ("day-first", "month-first", "year-first")


class DateColumn:
    """Each distinct text is read once, since a long table repeats its dates."""

    def __init__(self, block: Block, column: int) -> None:
        self._block = block
        self._codes, self._texts = block.labels(column)
        self._readings = [readings(text) for text in self._texts]
        self._days = np.array([found[:3] for found in self._readings], dtype=int).reshape(-1, 3)
        unix = [code for code, found in enumerate(self._readings) if found.form == UNIX_TIME]
        if 2 * len(unix) < len(self._texts):  # among other dates, any large number is a stray
            self._days[unix] = 0

    @property
    def dated(self) -> Mask:
        """(rows,) whether the cell is a date under some order."""
        return np.asarray(self._days.any(axis=1))[self._codes]

    def text(self, row: int) -> str:
        return self._texts[int(self._codes[row])]

    def not_a_date(self, row: int) -> InputError:
        text = self.text(row)
        return InputError(
            f'"{text}" is not a date.' if text else "this row has no date.",
            place=self._block.place(row),
            hint="Write the date like 2024-01-31.",
        )

    def settle(
        self, sheet: Sheet, rows: Mask, setting: DateOrder | None, *, series: bool
    ) -> pd.DatetimeIndex:
        """The dates of `rows`, NaT where there is none. Only a `series` has telling spacing."""
        codes = self._codes[rows]
        used = np.flatnonzero(np.bincount(codes, minlength=len(self._days)) * self._days.any(1))
        for form in dict.fromkeys(self._readings[code].form for code in used):
            if form:
                sheet.note(f"read {form}.")
        days = self._days[:, self._order(sheet, used, setting, series)]
        stamps = np.where(days > 0, _as_dates(days), np.datetime64("NaT", "D"))
        return pd.DatetimeIndex(stamps.astype(_RESOLUTION)[codes], name="date")

    def _place(self, code: int) -> str:
        return self._block.place(int((self._codes == code).argmax()))

    def _order(self, sheet: Sheet, used: Indices, setting: DateOrder | None, series: bool) -> int:
        days = self._days[used]
        ordered = (days != days[:, :1]).any(axis=1)
        if not ordered.any():
            return 0
        possible = [order for order in range(3) if days[:, order].all()]
        even = [order for order in possible if series and _evenly_spaced(days[:, order])]
        if even == [2] or possible == [2]:  # 19-01-31, which no setting describes
            sheet.note("read dates as year-first, with two-digit years.")
            return 2
        if setting:
            order = _ORDERS.index(setting)
            if order not in possible:
                code = used[days[:, order].argmin()]
                raise InputError(
                    f'"{self._texts[code]}" is not a {setting} date.',
                    place=self._place(code),
                    hint="Correct it, or give this file its own dates setting.",
                )
            return order
        possible, even = [o for o in possible if o < 2], [o for o in even if o < 2]
        if not possible:
            one, other = (used[days[:, order].argmin()] for order in (0, 1))
            raise InputError(
                f'"{self._texts[one]}" cannot be day-first, and "{self._texts[other]}" '
                f"({self._place(other)}) cannot be month-first.",
                place=self._place(one),
                hint="Write every date the same way, best like 2024-01-31.",
            )
        differing = days[:, 0] != days[:, 1]
        if not differing.any():
            return 0
        code = used[differing.argmax()]
        if len(possible) == 1:
            order = possible[0]
            why = f'"{self._texts[used[days[:, 1 - order].argmin()]]}" shows'
        elif len(even) == 1:
            order, why = even[0], "only that spaces them evenly"
        elif re.match(r"\d+\. ?\d+\.", self._texts[code]):
            order, why = 0, "dates with points are written that way"
        else:
            one_way, other_way = map(dt.date.fromordinal, self._days[code, :2].tolist())
            raise InputError(
                f'"{self._texts[code]}" could be {one_way.day} {one_way:%B} or '
                f"{other_way.day} {other_way:%B}, and no row settles it.",
                place=self._place(code),
                hint='Set dates = "day-first" or "month-first".',
            )
        if series:
            self._refuse_half_converted(used, days[:, order], ordered)
        sheet.note(f"read dates as {_ORDERS[order]}, as {why}.")
        return order

    def _refuse_half_converted(self, used: Indices, days: Indices, ordered: Mask) -> None:
        """A spreadsheet in another locale swaps the dates it can, and leaves the rest as text."""
        early = pd.DatetimeIndex(_as_dates(days)).day <= 12
        if early.any() and (early != ordered).all() and not _evenly_spaced(days):
            code = used[early.argmax()]
            raise InputError(
                f'"{self._texts[code]}" may have day and month swapped: only the dates up to '
                "the 12th are written this way, as when a spreadsheet opens a foreign file.",
                place=self._place(code),
                hint="Use the file as it was downloaded.",
            )


# The unit that this version of pandas gives to dates that it parses itself.
_RESOLUTION = pd.to_datetime(["2000-01-01"]).to_numpy().dtype


def _as_dates(days: Indices) -> "np.ndarray[tuple[int, ...], np.dtype[np.datetime64]]":
    return (days - UNIX_ZERO).astype("datetime64[D]")


def _evenly_spaced(days: Indices) -> bool:
    dates = _as_dates(np.unique(days))
    steps = np.diff(dates).astype(int)
    if len(steps) < 2:
        return False
    usual = np.median(steps)
    if len(steps) >= 12:  # long enough to forgive holidays and a missing period or two
        return bool(steps.max() <= max(3.5 * usual, 7))
    if usual >= 5:
        return bool(steps.max() <= 1.3 * steps.min())
    weekdays = np.is_busday(dates).all() and (np.busday_count(dates[:-1], dates[1:]) == 1).all()
    return bool(weekdays or (steps == 1).all())
