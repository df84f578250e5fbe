"""The contents of result.json and the CSV files."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from priorfolio.pipeline.frontier import Frontier
from priorfolio.pipeline.result import Result
from priorfolio.report.output import csv_text

FORMAT = 1


def asset_table(result: Result) -> pd.DataFrame:
    columns = (result.benchmark, result.current, result.weights)
    beliefs = result.prior, result.posterior, result.posterior_sd
    return pd.concat([*columns, *beliefs, result.weight_intervals], axis=1)


def run_files(result: Result) -> dict[str, Iterable[str]]:
    return {
        "result.json": result_json(result),
        "weights.csv": csv_text(asset_table(result).reset_index(names="asset")),
        "trades.csv": csv_text(result.trades),
    }


def result_json(result: Result) -> Iterator[str]:
    table, trades = asset_table(result), result.trades.to_dict("records")
    conflict = result.conflict
    for trade in trades:
        trade["asset"] = str(trade["asset"])
        trade["shares"] = int(trade["shares"]) if trade["shares"].is_integer() else trade["shares"]
    return _json_pieces(
        {
            "format": FORMAT,
            "as_of": None if result.as_of is None else f"{result.as_of:%Y-%m-%d}",
            "assets": table.T,
            "portfolio": {
                "expected_return": result.expected_return,
                "volatility": result.volatility,
                "volatility_in_sample": result.volatility,
                "tracking_error": result.tracking_error,
                "turnover": result.turnover,
                "beta": result.beta,
                "gross_exposure": result.gross_exposure,
                "risk_aversion": result.risk_aversion,
            },
            "views": result.views.astype(object).where(result.views.notna(), None).T,
            "conflict": {
                "statistic": conflict.statistic,
                "degrees": conflict.degrees,
                "p_value": conflict.p_value,
                "divergence": conflict.divergence if math.isfinite(conflict.divergence) else None,
            },
            "attribution": result.attribution,
            "posterior_attribution": result.posterior_attribution,
            "shadow_prices": result.shadow_prices.to_dict(),
            "trades": trades,
            "cash_after": result.cash_after,
            "breaches": [
                {
                    "limit": breach.limit.text,
                    "member": str(breach.limit.labels[breach.member]),
                    "value": breach.value,
                    "bound": breach.bound,
                }
                for breach in result.breaches
            ],
            "notices": result.notices,
        }
    )


def frontier_files(frontier: Frontier) -> dict[str, Iterable[str]]:
    table = pd.concat([frontier.points, frontier.weights], axis=1)
    document = {
        "format": FORMAT,
        "expected_return": frontier.points["expected_return"].tolist(),
        "volatility": frontier.points["volatility"].tolist(),
        "weights": dict(
            zip(map(str, frontier.labels), frontier.corners.weights.T.tolist(), strict=True)
        ),
        "endless": frontier.endless,
        "notices": frontier.notices,
    }
    return {"frontier.json": _json_pieces(document), "frontier.csv": csv_text(table)}


def _json_pieces(document: Mapping[str, Any]) -> Iterator[str]:
    """A table becomes an object of its columns, one a line, so a large one is never held twice."""
    encode = json.JSONEncoder(allow_nan=False).encode
    for position, (key, value) in enumerate(document.items()):
        yield f"{',' if position else '{'}\n {encode(key)}: "
        if not isinstance(value, pd.DataFrame):
            yield encode(value)
            continue
        rows = [str(row) for row in value.index]
        yield "{"
        for column, (name, cells) in enumerate(zip(value.columns, value.to_numpy().T, strict=True)):
            members = encode(dict(zip(rows, cells.tolist(), strict=True)))
            yield f"{',' if column else ''}\n  {encode(str(name))}: {members}"
        yield "}"
    yield "\n}\n"
