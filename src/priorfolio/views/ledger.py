"""Which of the analysts' dated views count on a given day, and how much of each is left."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.capacity import LEDGER_ROWS, LIVE_VIEWS
from priorfolio.core.errors import InputError, Problems, did_you_mean, listed
from priorfolio.core.labels import folded
from priorfolio.core.table import Table
from priorfolio.core.units import years
from priorfolio.language.names import Vocabulary
from priorfolio.language.views import Statement, parse_confidence, parse_view

COLUMNS = ("view", "date", "analyst", "confidence", "horizon")
_DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Opinion:
    name: str  # "Ana: AAPL returns 10%"
    analyst: str
    place: str
    statement: Statement
    age: float  # years
    freshness: float  # from 1, when new, down to 0


@dataclass(frozen=True, eq=False)
class Ledger:
    """The rows of a table like views.csv; text that is absent is ""."""

    place: Callable[[int], str]
    texts: list[str]
    days: Vector  # since 1970; NaN where undated
    analysts: list[str]
    confidences: list[str]
    horizons: list[str]

    @classmethod
    def of_texts(cls, texts: list[str], source: str) -> "Ledger":
        LEDGER_ROWS.check(len(texts), source)
        blank, undated = [""] * len(texts), np.full(len(texts), np.nan)
        return cls(lambda row: f"{source}[{row}]", texts, undated, blank, blank, blank)

    @classmethod
    def of_table(cls, table: Table) -> "Ledger":
        frame = table.frame
        LEDGER_ROWS.check(len(frame), table.source)
        if folded(frame.index.name) in COLUMNS:
            frame = frame.reset_index()
        columns = {folded(name): column for name, column in frame.items()}
        for name in sorted(columns.keys() - {*COLUMNS, "note", "notes", "comment"}):
            hint = f'{did_you_mean(name, COLUMNS)} Free text can go in a column called "note".'
            raise InputError(f'views have no column "{name}".', place=table.source, hint=hint)
        if "view" not in columns and len(frame):
            raise InputError('there is no column "view".', place=table.source)

        def text(name: str) -> list[str]:
            if name not in columns:
                return [""] * len(frame)
            cells = zip(columns[name].tolist(), columns[name].isna().tolist(), strict=True)
            return ["" if missing else str(cell).strip() for cell, missing in cells]

        days = _days(columns["date"], table) if "date" in columns else np.full(len(frame), np.nan)
        return cls(table.place, text("view"), days, *map(text, COLUMNS[2:]))

    @property
    def last_row(self) -> int | None:
        """The row with the latest date."""
        return None if np.isnan(self.days).all() else int(np.nanargmax(self.days))

    def date(self, row: int) -> pd.Timestamp:
        return pd.Timestamp(int(self.days[row]), unit="D")

    def name(self, row: int) -> str:
        text = " ".join(self.texts[row].split())
        return f"{self.analysts[row]}: {text}" if self.analysts[row] else text

    def live(
        self, as_of: pd.Timestamp | None, half_life: float | None, vocabulary: Vocabulary
    ) -> tuple[list[Opinion], list[str]]:
        """The views that count on `as_of`, in the table's order, and notices about the rest."""
        problems = Problems()
        today = 0 if as_of is None else (as_of - pd.Timestamp(0)).days
        ages = np.nan_to_num(today - self.days) / _DAYS_A_YEAR
        freshness = self._freshness(ages, half_life, problems)
        alive = (ages >= 0) & (freshness > 0)
        # A view that has expired still replaced the longer-lived ones before it.
        could_replace = (ages >= 0) & (ages < ages[alive].max(initial=0.0))
        rows = (alive | could_replace).nonzero()[0]
        newest: dict[Hashable, float] = {}
        kept: dict[Hashable, tuple[int, Statement]] = {}
        replaced, repeated = [], []
        for row in rows[np.argsort(ages[rows], kind="stable")].tolist():
            try:
                statement = self._statement(row, vocabulary)
            except InputError as error:
                if alive[row]:
                    problems.add(error)
                if len(problems.errors) > 100:
                    break
                continue
            subject, direction = _subject(statement)
            whose = folded(self.analysts[row]), subject
            claim = direction * statement.margin, statement.loser is None
            entry = whose, claim, statement.sd, statement.confidence, freshness[row]
            if newest.setdefault(whose, ages[row]) < ages[row]:
                replaced += [row] if alive[row] else []
            elif entry in kept:
                repeated.append(row)
            elif alive[row]:
                kept[entry] = row, statement
                LIVE_VIEWS.check(len(kept), self.place(row))
        problems.raise_any()
        opinions = [
            Opinion(
                self.name(row),
                self.analysts[row],
                self.place(row),
                statement,
                ages[row],
                freshness[row],
            )
            for row, statement in sorted(kept.values(), key=lambda found: found[0])
        ]
        left_out = {
            "Past their horizon": ((ages >= 0) & ~alive).nonzero()[0].tolist(),
            "Replaced by the same analyst's later view": sorted(replaced),
            "Entered twice": repeated,
        }
        return opinions, [
            f"{why}, so not counted: {self._quoted(found)}."
            for why, found in left_out.items()
            if found
        ]

    def _quoted(self, rows: list[int]) -> str:
        latest = listed(f'"{self.name(row)}"' for row in rows[-8:])
        return latest if len(rows) <= 8 else f"{len(rows):,} views, among them {latest}"

    def _freshness(self, ages: Vector, half_life: float | None, problems: Problems) -> Vector:
        spans = {"": 1.0 if half_life is None else np.inf}
        for row, text in enumerate(self.horizons):
            if text not in spans and ages[row] >= 0:
                spans[text] = 1.0
                with problems.gather():
                    spans[text] = years(text, place=self.place(row))
        horizons = np.array([spans.get(text, 1.0) for text in self.horizons])
        left = np.clip(1 - ages / horizons, 0.0, 1.0)
        if half_life is None:
            return left
        faded: Vector = (left > 0) * 0.5 ** (np.maximum(ages, 0.0) / half_life)
        return faded * (faded > 1e-12)

    def _statement(self, row: int, vocabulary: Vocabulary) -> Statement:
        place = self.place(row)
        statement = parse_view(self.texts[row], place, vocabulary)
        if self.confidences[row]:
            confidence = parse_confidence(self.confidences[row], place)
            if statement.confidence not in (None, confidence):
                raise InputError("two confidences are given.", place=place, hint="Keep one.")
            statement = replace(statement, confidence=confidence)
        if statement.sd is not None and statement.confidence is not None:
            raise InputError(
                f'"{self.texts[row]}" has both a range and a confidence.',
                place=place,
                hint="Each says how sure the view is, so keep only one.",
            )
        return statement


def _subject(statement: Statement) -> tuple[Hashable, float]:
    """What a view is about, the same whichever side is put first, and which side that is."""
    net: dict[str, float] = {}
    for sign, basket in ((1, statement.winner), (-1, statement.loser or ())):
        for holding, weight in basket:
            if holding != "cash":
                net[repr(holding)] = net.get(repr(holding), 0.0) + sign * weight
    direction = -1.0 if net and net[min(net)] < 0 else 1.0
    return frozenset((key, round(direction * weight, 9)) for key, weight in net.items()), direction


def _days(column: "pd.Series[Any]", table: Table) -> Vector:
    dates = column
    if column.dtype.kind != "M":
        given = column.astype(str).str.strip().where(column.notna(), "")
        # Only year-first text has one reading. Files settle other spellings from their context.
        dates = pd.to_datetime(given.str[:10], format="%Y-%m-%d", errors="coerce")
        for row in (dates.isna() & (given != "")).to_numpy().nonzero()[0]:
            raise InputError(
                f'"{given.iloc[row]}" is not a date with only one reading.',
                place=table.place(row),
                hint="Write it year first, like 2026-11-02.",
            )
    stamps = dates.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(float))
