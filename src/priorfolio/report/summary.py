"""Results as tables for a terminal. Users' text is never read as markup or as control codes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from priorfolio.core.errors import listed
from priorfolio.core.units import DAYS_A_YEAR, percent
from priorfolio.pipeline.check import Findings
from priorfolio.pipeline.frontier import Frontier
from priorfolio.pipeline.result import UNEXPLAINED_CAUSE, Result
from priorfolio.report.documents import asset_table
from priorfolio.report.text import printable

_MOST_ROWS = 30


def _text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style=style)


def _share(value: float | None, sign: str = "") -> str:
    return "" if value is None or value != value else f"{round(value, 4) + 0.0:{sign}.2%}"


def _table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A header that starts with "<" is a column of text; the others hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for header in headers:
        if header.startswith("<"):
            table.add_column(header[1:], overflow="fold")
        else:
            table.add_column(header, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(_text, row))
    outer = Table.grid()
    outer.add_row(_text(f"\n{title}", "bold"))
    outer.add_row(table)
    return outer


def _largest(sizes: np.ndarray, what: str) -> tuple[list[int], str]:
    """The rows to show, and what to add to the title if some are left out."""
    if len(sizes) <= _MOST_ROWS:
        return list(range(len(sizes))), ""
    rows = np.argsort(-np.abs(sizes), kind="stable")[:_MOST_ROWS].tolist()
    return rows, f"; the {_MOST_ROWS} largest {what} of {len(sizes):,}"


def bullets(title: str, lines: Sequence[object]) -> Iterator[RenderableType]:
    if lines:
        yield _text(f"\n{title}", "bold")
        yield from (_text(f"- {line}") for line in lines)


def run_summary(result: Result) -> Iterator[RenderableType]:
    dated = "" if result.as_of is None else f" as of {result.as_of:%Y-%m-%d}"
    yield _text(f"Portfolio{dated}. Returns are a year, in excess of cash.", "bold")
    yield _text(
        f"Expected return {_share(result.expected_return)}, volatility {_share(result.volatility)} "
        f"and tracking error {_share(result.tracking_error)} (both in sample), "
        f"turnover {_share(result.turnover)}."
    )
    yield from bullets("Limits that remain broken", result.breaches)
    if len(result.views):
        yield _views(result)
    yield _weights(result)
    if UNEXPLAINED_CAUSE in result.attribution:
        most = result.attribution[UNEXPLAINED_CAUSE].abs().max()
        yield _text(f"The causes leave up to {percent(most)} of a weight unexplained.")
    if result.cash_after is not None:
        yield _trades(result)
    if prices := result.binding_limits[:_MOST_ROWS]:
        yield _table(
            "Binding limits, and the return a year gained by loosening each by 0.01 (1%)",
            ["<Limit", "Gain", "<Binds on"],
            ([p.limit, f"{100 * p.price:.2f}bp", listed(p.members, most=4)] for p in prices),
        )
    yield from bullets("Notices", result.notices)


def _views(result: Result) -> Table:
    views = result.views
    rows, cut = _largest((views["posterior"] - views["prior"]).to_numpy(), "moves")
    conflict = result.conflict
    tested = f". Theil's test of conflict with the prior: p = {conflict.p_value:.2g}"
    return _table(
        f"Views, as understood{cut}{tested if conflict.degrees else ''}",
        ["<View", "Confidence", "Age", "Left", "Prior", "View", "Posterior"],
        (
            [
                f"{view['analyst']}: {view['understood']}".removeprefix(": "),
                f"{view['confidence']:.0%}",
                f"{view['age'] * DAYS_A_YEAR:.0f}d",
                f"{view['remaining']:.0%}",
                *(_share(view[column]) for column in ("prior", "view", "posterior")),
            ]
            for view in views.iloc[rows].to_dict("records")
        ),
    )


def _weights(result: Result) -> Table:
    table, causes = asset_table(result), result.attribution
    change = (table["weight"] - table["current"]).to_numpy()
    rows, cut = _largest(change, "changes")

    def main_cause(row: int) -> str:
        parts = all_parts[row]
        largest = int((parts * np.sign(change[row])).argmax())
        moved = abs(change[row]) >= 5e-5
        return f"{causes.columns[largest]} ({_share(parts[largest], '+')})" if moved else ""

    shown = ["prior", "posterior", "benchmark", "current", "weight"]
    shown += [column for column in ("weight_low", "weight_high") if column in table]
    figures, all_parts = table[shown].to_numpy(), causes.to_numpy()
    return _table(
        f"Weights{cut}",
        [
            "<Asset",
            *(name.replace("weight_", "").capitalize() for name in shown),
            "<Main cause of the change",
        ],
        ([table.index[row], *map(_share, figures[row]), main_cause(row)] for row in rows),
    )


def _trades(result: Result) -> Table:
    trades = result.trades
    rows, cut = _largest(trades["value"].to_numpy(), "orders")
    return _table(
        f"Trades, costing {trades['cost'].sum():,.2f} and leaving "
        f"{result.cash_after:,.2f} in cash{cut}",
        ["<Asset", "Shares", "Price", "Value", "Cost"],
        (
            [asset, f"{shares:+,.10g}", f"{price:,.2f}", f"{value:+,.2f}", f"{cost:,.2f}"]
            for asset, shares, price, value, cost in trades.iloc[rows].itertuples(index=False)
        ),
    )


def frontier_summary(frontier: Frontier) -> Iterator[RenderableType]:
    points, weights = frontier.points, frontier.corners.weights
    rows = np.unique(np.linspace(0, len(points) - 1, _MOST_ROWS).round().astype(int))
    cut = f", {len(rows)} shown" if len(rows) < len(points) else ""

    def largest(row: int) -> str:
        top = np.argsort(-weights[row], kind="stable")[:3]
        return ", ".join(
            f"{frontier.labels[a]} {weights[row, a]:.0%}" for a in top if weights[row, a] > 0.005
        )

    yield _table(
        f"Efficient frontier: {len(points):,} turning points{cut}. Returns are a year, in excess "
        "of cash and before costs; volatility is in sample.",
        ["Return", "Volatility", "Holdings", "<Largest"],
        (
            [
                *map(_share, points.to_numpy()[row]),
                np.count_nonzero(np.abs(weights[row]) > 1e-9),
                largest(row),
            ]
            for row in rows
        ),
    )
    if frontier.endless:
        yield _text(
            "Past the last point, return and risk rise without end: nothing limits leverage."
        )
    yield from bullets("Notices", frontier.notices)


def check_summary(findings: Findings) -> Iterator[RenderableType]:
    yield from bullets("Files", findings.files)
    yield from bullets("What was inferred", findings.notices)
