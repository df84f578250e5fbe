"""The limit language: "each <= 10%", "each sector within 2% of benchmark", "do not buy XOM"."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import did_you_mean, listed
from priorfolio.core.labels import numbers
from priorfolio.core.mandate import AssetLimit, DistanceLimit, Limit, LinearLimit, RiskLimit
from priorfolio.language.names import Vocabulary
from priorfolio.language.ranges import COMPARISONS, Range, parse_range
from priorfolio.language.scanner import Scanner

_EXAMPLES = (
    'Limits read like "each <= 10%", "Energy between 2% and 8%", '
    '"each sector within 2% of benchmark", "turnover <= 15%" or "do not buy XOM".'
)
_BOOK_MEASURES = [
    *("each", "cash", "turnover", "tracking error", "volatility"),
    *("gross exposure", "net exposure", "beta"),
]


@dataclass(eq=False)
class LimitParser:
    vocabulary: Vocabulary
    risk: Covariance
    benchmark: Vector | None
    current: Vector | None
    notices: list[str] = field(default_factory=list)

    def parse(self, text: str, place: str) -> list[Limit]:
        scan = Scanner(text, place, self.vocabulary, _EXAMPLES)
        if ban := scan.keyword("(?:do not|don[’']t|never) (trade|buy|sell|hold|short)"):
            limits = [self._ban(scan, ban[1].lower())]
        elif scan.keyword("each|every"):
            limits = self._each(scan)
        else:
            limits = [self._whole_book(scan) or self._holdings(scan)]
        scan.finish()
        return limits

    def _benchmark(self, scan: Scanner) -> Vector:
        if self.benchmark is None:
            span = 0, len(scan.text)
            raise scan.error("this limit needs a benchmark.", span, "Pass benchmark=...")
        return self.benchmark

    def _current(self, scan: Scanner) -> Vector:
        if self.current is None:
            span = 0, len(scan.text)
            raise scan.error("this limit needs the current weights.", span, "Pass current=...")
        return self.current

    def _members(self, scan: Scanner, joiner: str, until: str) -> tuple[Indices, str]:
        start, chosen = scan.at, list[Indices]()
        while not chosen or scan.take(joiner):
            chosen.append(self.vocabulary.members(scan.name(until, _BOOK_MEASURES)))
        return np.unique(np.concatenate(chosen)), scan.text[start : scan.at].strip()

    def _assets(self, scan: Scanner, assets: Indices) -> AssetLimit:
        """These assets' weights, not yet bounded."""
        universe = self.vocabulary.universe
        everyone = len(assets) == len(universe)
        labels = universe.labels if everyone else [universe.keys[a] for a in assets.tolist()]
        return AssetLimit(labels=labels, assets=assets, **_unbounded(scan, len(assets)))

    def _row(self, scan: Scanner, label: str, coefficients: Vector, **more: Any) -> LinearLimit:
        unbounded = _unbounded(scan, 1)
        return LinearLimit(labels=[label], coefficients=coefficients[None], **unbounded, **more)

    def _bounded(self, scan: Scanner, limit: Limit, allowed: Range) -> Limit:
        if allowed.relative:
            lower, upper = allowed.around(limit.measure(self._benchmark(scan), self.risk))
        else:
            lower, upper = allowed.around(np.zeros(len(limit.lower)))
        return replace(limit, lower=lower, upper=upper)

    def _ban(self, scan: Scanner, verb: str) -> Limit:
        joiner = r",(?: (?:and|or))?|\+|and|or"
        assets, _ = self._members(scan, joiner, "and|or")
        limit = self._assets(scan, assets)
        trading = verb not in ("hold", "short")
        level = self._current(scan)[assets] if trading else np.zeros(len(assets))
        return replace(
            limit,
            lower=limit.lower if verb == "buy" else level,
            upper=limit.upper if verb in ("sell", "short") else level,
            role="trading" if trading else "holding",
        )

    def _each(self, scan: Scanner) -> list[Limit]:
        universe = self.vocabulary.universe
        column = scan.column(universe.columns, over_names=True)
        if column is None:
            scan.take("asset|position|holding|stock|weight|name")
            assets = np.arange(len(universe))
            if scan.take("in|of"):
                assets, _ = self._members(scan, r"\+", COMPARISONS)
            elif not scan.sees(COMPARISONS):
                word = scan.text[scan.at :].partition(" ")[0]
                hint = did_you_mean(word, universe.columns) or _EXAMPLES
                raise scan.error(f'the assets have no column called "{word}".', hint=hint)
            return [self._bounded(scan, self._assets(scan, assets), parse_range(scan))]

        allowed, groups = parse_range(scan), universe.grouping(column)
        if not groups.names:
            raise scan.error(f"no asset has a {column}.", (0, len(scan.text)), "Fill the column.")
        if (loose := (groups.codes < 0) & ~universe.cash).any():
            names = listed(universe.labels[loose])
            self.notices.append(f'"{scan.text}" does not cover {names}: no {column} is given.')
        # A group of one is a bound on an asset, which costs the solver nothing.
        sizes = np.bincount(groups.codes + 1, minlength=len(groups.names) + 1)[1:]
        shared = (sizes > 1).nonzero()[0]
        limits: list[Limit] = []
        if len(shared):
            labels = [groups.names[group] for group in shared]
            rows = (groups.codes == shared[:, None]).astype(float)
            unbounded = _unbounded(scan, len(shared))
            limits.append(LinearLimit(labels=labels, coefficients=rows, **unbounded))
        if len(shared) < len(sizes):
            alone = np.append(sizes == 1, False)[groups.codes].nonzero()[0]
            labels = [groups.names[group] for group in groups.codes[alone]]
            limits.append(AssetLimit(labels=labels, assets=alone, **_unbounded(scan, len(alone))))
        return [self._bounded(scan, limit, allowed) for limit in limits]

    def _holdings(self, scan: Scanner) -> Limit:
        assets, label = self._members(scan, r"\+", COMPARISONS)
        if len(assets) == 1:
            return self._bounded(scan, self._assets(scan, assets), parse_range(scan))
        members = np.zeros(len(self.vocabulary.universe))
        members[assets] = 1.0
        return self._bounded(scan, self._row(scan, label, members), parse_range(scan))

    def _whole_book(self, scan: Scanner) -> Limit | None:
        universe = self.vocabulary.universe
        if scan.keyword("turnover"):
            cap = _cap(scan, "turnover", bare_limit=1.0)
            return DistanceLimit(anchor=self._current(scan), share=0.5, role="trading", **cap)
        if scan.keyword("gross(?: exposure)?|leverage"):
            cap = _cap(scan, "gross exposure", bare_limit=10.0)
            return DistanceLimit(anchor=np.zeros(len(universe)), share=1.0, **cap)
        if scan.keyword("tracking[ _-]error"):
            cap = _cap(scan, "tracking error", bare_limit=0.25)
            return RiskLimit(benchmark=self._benchmark(scan), **cap)
        if scan.keyword("volatility|vol"):
            return RiskLimit(benchmark=None, **_cap(scan, "volatility", bare_limit=0.99))
        if scan.keyword("cash"):
            limit = self._row(scan, "cash", -1.0 * ~universe.cash, offset=1.0, on_cash=True)
            return self._bounded(scan, limit, parse_range(scan))
        if scan.keyword("net exposure"):
            limit = self._row(scan, "net exposure", 1.0 * ~universe.cash, on_cash=True)
            return self._bounded(scan, limit, parse_range(scan, bare_limit=10.0))
        start = scan.at
        if (column := scan.column(universe.numeric_columns)) and scan.sees(COMPARISONS):
            return self._attribute(scan, column)
        scan.at = start
        if scan.keyword("beta"):
            benchmark = self._benchmark(scan)
            if not (variance := self.risk.variance(benchmark)):
                raise scan.error("the benchmark has no risk, so there is no beta to it.")
            limit = self._row(scan, "beta", self.risk @ benchmark / variance, in_percent=False)
            return self._bounded(scan, limit, parse_range(scan, bare_limit=10.0))
        return None

    def _attribute(self, scan: Scanner, column: str) -> Limit:
        """The weighted sum of a numeric column."""
        universe, span = self.vocabulary.universe, (0, len(scan.text))
        values = numbers(universe.columns[column], column)
        values = np.where(universe.cash & np.isnan(values), 0.0, values)
        if not (known := np.isfinite(values)).all():
            problem = f"there is no {column} for {listed(universe.labels[~known])}."
            raise scan.error(problem, span, "Fill it in; write 0 where that is meant.")
        allowed, largest = parse_range(scan, bare_limit=np.inf), np.abs(values).max()
        if allowed.in_percent and largest > 1:
            problem = f"the limit is in percent, but {column} runs up to {largest:g}."
            raise scan.error(problem, span, "Drop the % sign, or give the column % signs too.")
        if 0 < largest < 0.25 and allowed.size >= 1:
            problem = f"{column} runs only up to {largest:g}, far below {allowed.size:g}."
            hint = f'If you mean {allowed.size:g}%, write "{allowed.size:g}%".'
            raise scan.error(problem, span, hint)
        limit = self._row(scan, column, values, in_percent=allowed.in_percent)
        return self._bounded(scan, limit, allowed)


def _unbounded(scan: Scanner, members: int) -> dict[str, Any]:
    upper = np.full(members, np.inf)
    return {"text": scan.text, "lower": -upper, "upper": upper}


def _cap(scan: Scanner, label: str, bare_limit: float) -> dict[str, Any]:
    start, allowed = scan.at, parse_range(scan, bare_limit)
    if allowed.relative or allowed.lower > 0 or not 0 <= allowed.upper < np.inf:
        hint = f'Write it like "{label} <= 15%".'
        raise scan.error(f"{label} takes only a cap of zero or more.", (start, scan.at), hint)
    return _unbounded(scan, 1) | {"labels": [label], "upper": np.array([allowed.upper])}
