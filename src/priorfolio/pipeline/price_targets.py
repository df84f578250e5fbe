"""Restates "NVDA reaches 150" as a yearly return from the price on the view's date."""

from dataclasses import replace

import numpy as np

from priorfolio.core.errors import InputError, listed
from priorfolio.core.table import Table
from priorfolio.history.panel import layout_of, read_panel
from priorfolio.language.statements import Estimate, PriceTarget
from priorfolio.pipeline.assets import Assets
from priorfolio.views.ledger import DEFAULT_HORIZON, Opinion

_OLDEST_PRICE = 45  # days before the view
# Targets are seldom restated after a split, while price histories are. Past these multiples of
# the price, that is a likelier cause than a bold call.
_LEAST_MULTIPLE, _MOST_MULTIPLE = 0.4, 2.5
_WILDEST_RETURN = 10.0


def as_returns(
    opinions: list[Opinion], prices: Table | None, assets: Assets, notices: list[str]
) -> list[Opinion]:
    """Other opinions pass through. A target that cannot be trusted is left out, and named."""
    targets = [(o, o.statement) for o in opinions if isinstance(o.statement, PriceTarget)]
    if not targets:
        return opinions
    if prices is None:
        first = targets[0][0]
        problem = f'"{first.name}" is a price target, so it needs a history of prices.'
        raise InputError(problem, place=first.place, hint='Give prices, or write "returns".')
    columns = sorted({said.asset.position for _, said in targets})
    names = [assets.universe.keys[column] for column in columns]
    panel = read_panel(layout_of(prices), prices.source, [], names=names)
    quoted = {a: (~np.isnan(panel.values[:, j])).nonzero()[0] for j, a in enumerate(columns)}
    yields = np.nan_to_num(assets.numbers("dividend_yield"))
    restated: dict[int, Opinion | None] = {}
    unpriced, implausible = [], []
    for opinion, said in targets:
        asset, rows = said.asset.position, quoted[said.asset.position]
        row = rows[panel.days[rows].searchsorted(opinion.day, side="right") - 1]
        price, restated[opinion.row] = panel.values[row, columns.index(asset)], None
        if not (0 <= opinion.day - panel.days[row] <= _OLDEST_PRICE and price > 0):
            unpriced.append(f'"{opinion.name}"')
            continue
        growth = np.log(said.price / price) / (opinion.horizon or DEFAULT_HORIZON)
        plausible = _LEAST_MULTIPLE <= said.price / price <= _MOST_MULTIPLE
        if not plausible or growth > np.log1p(_WILDEST_RETURN):
            implausible.append(f'"{opinion.name}" (the price was {price:.6g})')
            continue
        estimate = Estimate(((said.asset, 1.0),), None, float(np.expm1(growth) + yields[asset]))
        restated[opinion.row] = replace(opinion, statement=estimate)
    if unpriced:
        notices.append(f"With no price near their date, so not counted: {listed(unpriced, 8)}.")
    if implausible:
        notices.append(
            f"Too far from the price, as after a split, so not counted: {listed(implausible, 8)}. "
            'If one is meant, write it with "returns".'
        )
    return [kept for opinion in opinions if (kept := restated.get(opinion.row, opinion))]
