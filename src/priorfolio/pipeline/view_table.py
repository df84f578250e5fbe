"""Each view that counts, beside what the prior and the posterior say of the same thing."""

import math

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.language.statements import RiskClaim
from priorfolio.pipeline.forecast import Forecast
from priorfolio.views.echo import echo

_FIGURES = ["confidence", "age", "remaining", "prior", "view", "posterior", "surprise"]


def view_table(forecast: Forecast, benchmark: Vector, surprises: Vector) -> pd.DataFrame:
    """For a ranking, the figures are those of the best less the worst."""
    views, before, after = forecast.stated, forecast.prior.mean, forecast.update.posterior.mean
    variances = forecast.prior.pick_variances(views.picks)
    total = variances + (views.noise if views.noise.ndim == 1 else views.noise.diagonal())
    trust = np.divide(variances, total, out=np.ones(len(total)), where=total > 0)
    columns = trust, views.picks @ before, views.targets, views.picks @ after, surprises
    figures = dict(zip(views.names, zip(*columns, strict=True), strict=True))
    said = {opinion.name: opinion.statement for opinion in forecast.opinions}
    for order in forecast.orders:
        side = getattr(said[order.name], "side", 0)
        pick = (side or 1) * order.picks.sum(axis=0)
        bound = side * order.floors[0] if side else math.nan
        figures[order.name] = order.confidence, pick @ before, bound, pick @ after, math.nan
    if pooled := forecast.pooled:
        claims = [(o, o.statement) for o in forecast.opinions if isinstance(o.statement, RiskClaim)]
        for (opinion, claim), old, new in zip(claims, pooled.prior, pooled.posterior, strict=True):
            bound = min(max(old, claim.lower), claim.upper)
            figures[opinion.name] = opinion.trust, old, bound, new, math.nan
    about = {
        o.name: (o.analyst, echo(o.statement, forecast.vocabulary, benchmark), o.age, o.freshness)
        for o in forecast.opinions
    } or {name: ("", name, 0.0, 1.0) for name in views.names}
    rows = [
        (analyst, text, figures[name][0], age, freshness, *figures[name][1:])
        for name, (analyst, text, age, freshness) in about.items()
    ]
    table = pd.DataFrame(
        rows, pd.Index(list(about), name="name"), ["analyst", "understood", *_FIGURES]
    )
    return table.astype(dict.fromkeys(_FIGURES, float))
