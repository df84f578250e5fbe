"""Which of the analysts' dated views count on a given day, and how much of each is left."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.capacity import LEDGER_ROWS, LIVE_VIEWS
from priorfolio.core.errors import InputError, Problems, listed, nearest
from priorfolio.core.labels import folded
from priorfolio.core.table import Table
from priorfolio.core.units import DAYS_A_YEAR, years
from priorfolio.language.names import Vocabulary
from priorfolio.language.statements import Estimate, Statement, Withdrawal
from priorfolio.language.views import parse_confidence, parse_view

COLUMNS = ("view", "date", "analyst", "confidence", "horizon")
_ALIASES = {
    **dict.fromkeys(("conviction", "probability", "weight", "sd", "uncertainty"), "confidence"),
    **dict.fromkeys(("expiry", "expires", "until", "term", "period"), "horizon"),
    **dict.fromkeys(("when", "day", "as of", "as_of", "time", "timestamp"), "date"),
    **dict.fromkeys(("who", "author", "name", "source"), "analyst"),
}
DEFAULT_CONFIDENCE = 0.5
DEFAULT_HORIZON = 1.0
REPLACED = "Replaced by the same analyst's later view"
WITHDRAWN = "Withdrawn"
REPEATED = "Entered twice"
ErrorHandler: TypeAlias = Callable[[int, InputError], None]


@dataclass(frozen=True, kw_only=True)
class Opinion:
    name: str  # "Ana: AAPL returns 10%"
    analyst: str
    place: str
    row: int
    statement: Statement
    topic: Hashable  # a later view on the same one replaces this
    confidence: float | None  # as stated
    day: float  # since 1970
    horizon: float | None  # years, as stated
    age: float = 0.0  # years
    freshness: float = 1.0  # down to 0

    @property
    def trust(self) -> float:
        return DEFAULT_CONFIDENCE if self.confidence is None else self.confidence


class Life(NamedTuple):
    opinion: Opinion
    last_day: float  # from which another row ends it; infinite if none does
    fate: str  # how: REPLACED, WITHDRAWN, REPEATED or ""


@dataclass(frozen=True, eq=False)
class Ledger:
    """The rows of a table like views.csv; text that is absent is ""."""

    place: Callable[[int], str]
    texts: list[str]
    days: Vector  # since 1970; NaN where undated
    analysts: list[str]
    confidences: list[str]
    horizons: list[str]
    ignored: tuple[str, ...] = ()  # other columns

    @classmethod
    def of_texts(cls, texts: list[str], source: str) -> "Ledger":
        LEDGER_ROWS.check(len(texts), source)
        blank, undated = [""] * len(texts), np.full(len(texts), np.nan)
        return cls(f"{source}[{{}}]".format, texts, undated, blank, blank, blank)

    @classmethod
    def of_table(cls, table: Table) -> "Ledger":
        frame = table.frame
        LEDGER_ROWS.check(len(frame), table.source)
        if frame.index.inferred_type in ("datetime64", "datetime", "date"):
            if "date" not in map(folded, frame.columns):
                frame = frame.reset_index(names="date")
        elif {folded(name) for name in frame.index.names} & set(COLUMNS):
            frame = frame.reset_index()
        columns = {folded(name): column for name, column in frame.items()}
        # Other columns are the user's own notes, unless they may be one that is missing.
        others, absent = sorted(columns.keys() - set(COLUMNS)), set(COLUMNS) - columns.keys()
        for name in others:
            if (meant := _ALIASES.get(name) or nearest(name, COLUMNS, cutoff=0.7)) in absent:
                hint = f'Did you mean "{meant}"? If it is only a note, call it "note".'
                raise InputError(f'views have no column "{name}".', place=table.source, hint=hint)
        if "view" not in columns and len(frame):
            raise InputError('there is no column "view".', place=table.source)

        def text(name: str) -> list[str]:
            if name not in columns:
                return [""] * len(frame)
            cells = zip(columns[name].tolist(), columns[name].isna().tolist(), strict=True)
            return ["" if missing else _written(cell) for cell, missing in cells]

        days = days_of(columns["date"], table) if "date" in columns else np.full(len(frame), np.nan)
        return cls(
            table.place,
            text("view"),
            days,
            text("analyst"),
            text("confidence"),
            text("horizon"),
            tuple(others),
        )

    @property
    def last_row(self) -> int | None:
        """The row with the latest date."""
        return None if np.isnan(self.days).all() else int(np.nanargmax(self.days))

    def date(self, row: int) -> pd.Timestamp:
        return pd.Timestamp(int(self.days[row]), unit="D")

    def name(self, row: int) -> str:
        text = " ".join(self.texts[row].split())
        return f"{self.analysts[row]}: {text}" if self.analysts[row] else text

    def lives(
        self, rows: Indices, days: Vector, vocabulary: Vocabulary, on_error: ErrorHandler
    ) -> Iterator[Life]:
        """Read `rows`, newest first. `days` is `self.days` with a day for each undated row."""
        ended: dict[Hashable, tuple[float, str]] = {}
        read = cache(lambda text: parse_view(text, "", vocabulary))
        newest_first = rows[np.argsort(-days[rows], kind="stable")]
        for day, dated in groupby(newest_first.tolist(), days.item):
            opinions = []
            for row in dated:
                try:
                    opinions.append(self._opinion(row, day, read))
                except InputError as error:
                    error.place = self.place(row)
                    on_error(row, error)
            # A withdrawal also reaches what was said earlier on the same day.
            for opinion in opinions:
                if isinstance(opinion.statement, Withdrawal):
                    ended[opinion.topic] = day, WITHDRAWN
            entered: set[Hashable] = set()
            for opinion in sorted(opinions, key=lambda opinion: -(opinion.horizon or math.inf)):
                said = opinion.statement
                entry = opinion.topic, getattr(said, "claim", said), opinion.confidence
                end = (day, REPEATED) if entry in entered else ended.get(opinion.topic)
                entered.add(entry)
                yield Life(opinion, *(end or (math.inf, "")))
            for opinion in opinions:
                if ended.get(opinion.topic, (math.inf,))[0] > day:
                    ended[opinion.topic] = day, REPLACED

    def live(
        self, as_of: pd.Timestamp | None, half_life: float | None, vocabulary: Vocabulary
    ) -> tuple[list[Opinion], list[str]]:
        """The views that count on `as_of`, in the table's order, and notices about the rest."""
        problems = Problems()
        today = 0 if as_of is None else (as_of - pd.Timestamp(0)).days
        days = np.where(np.isnan(self.days), today, self.days)
        ages = (today - days) / DAYS_A_YEAR
        freshness = self._freshness(ages, half_life)
        alive = (ages >= 0) & (freshness > 0)
        # A view that has expired still replaced the longer-lived ones before it.
        could_replace = (ages >= 0) & (ages <= ages[alive].max(initial=-1.0))

        def on_error(row: int, error: InputError) -> None:
            if alive[row]:  # an old view may name an asset that has since gone
                problems.add(error)
            if len(problems.errors) > 100:
                problems.raise_any()

        opinions, withdrawals, reached = list[Opinion](), list[Opinion](), set[Hashable]()
        left_out = {"Past their horizon": ((ages >= 0) & ~alive).nonzero()[0].tolist()}
        for life in self.lives(could_replace.nonzero()[0], days, vocabulary, on_error):
            opinion, row = life.opinion, life.opinion.row
            if isinstance(opinion.statement, Withdrawal):
                withdrawals += [opinion] if alive[row] else []
            elif life.fate:
                reached.add(opinion.topic)
                left_out.setdefault(life.fate, []).extend([row] if alive[row] else [])
            elif alive[row] and opinion.confidence == 0:
                left_out.setdefault("Held with no confidence", []).append(row)
            elif alive[row]:
                opinions.append(replace(opinion, age=ages[row], freshness=freshness[row]))
                LIVE_VIEWS.check(len(opinions), opinion.place)
        problems.raise_any()
        left_out["Withdrawing no earlier view of that analyst"] = [
            opinion.row for opinion in withdrawals if opinion.topic not in reached
        ]
        notices = [
            f"{why}, so not counted: {self._quoted(sorted(found))}."
            for why, found in left_out.items()
            if found
        ]
        if self.ignored:
            notices.append(f"These columns of the views are not read: {listed(self.ignored)}.")
        return sorted(opinions, key=lambda opinion: opinion.row), notices

    def _quoted(self, rows: list[int]) -> str:
        latest = listed(f'"{self.name(row)}"' for row in rows[-8:])
        return latest if len(rows) <= 8 else f"{len(rows):,} views, among them {latest}"

    def _freshness(self, ages: Vector, half_life: float | None) -> Vector:
        # An unreadable horizon counts as endless here, so that reading its row reports it.
        spans = dict.fromkeys(self.horizons, math.inf)
        for text in spans:
            with suppress(InputError):
                spans[text] = years(text)
        spans[""] = DEFAULT_HORIZON if half_life is None else math.inf
        left: Vector = np.clip(1 - ages / [spans[text] for text in self.horizons], 0.0, 1.0)
        if half_life is None:
            return left
        faded: Vector = (left > 0) * 0.5 ** (np.maximum(ages, 0.0) / half_life)
        return faded * (faded > 1e-12)

    def _opinion(
        self, row: int, day: float, read: Callable[[str], tuple[Statement, float | None]]
    ) -> Opinion:
        said, confidence = read(self.texts[row])
        if self.confidences[row]:
            in_text, confidence = confidence, parse_confidence(self.confidences[row], "")
            if in_text not in (None, confidence):
                raise InputError("two confidences are given.", hint="Keep one.")
        if isinstance(said, Estimate) and said.sd is not None and confidence is not None:
            raise InputError(
                f'"{self.texts[row]}" has both a range and a confidence.',
                hint="Each says how sure the view is, so keep only one.",
            )
        analyst, horizon = self.analysts[row], self.horizons[row]
        return Opinion(
            name=self.name(row),
            analyst=analyst,
            place=self.place(row),
            row=row,
            statement=said,
            topic=(folded(analyst), said.subject),
            confidence=confidence,
            day=day,
            horizon=years(horizon) if horizon else None,
        )


def _written(cell: object) -> str:
    return f"{cell.days}d" if isinstance(cell, timedelta) else str(cell).strip()


def days_of(column: "pd.Series[Any]", table: Table) -> Vector:
    dates = column
    if column.dtype.kind != "M":
        given = column.astype(str).str.strip().where(column.notna(), "")
        # Only year-first text has one reading. Files settle other spellings from their context.
        dates = pd.to_datetime(given.str[:10], format="%Y-%m-%d", errors="coerce")
        for row in (dates.isna() & (given != "")).to_numpy().nonzero()[0].tolist():
            raise InputError(
                f'"{given.iloc[row]}" is not a date with only one reading.',
                place=table.place(row),
                hint="Write it year first, like 2026-11-02.",
            )
    stamps = dates.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(float))
