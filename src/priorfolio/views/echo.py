"""Each view in words again, as it was understood."""

import math

from priorfolio.core.arrays import Vector
from priorfolio.core.units import percent
from priorfolio.language.names import FACTOR, Vocabulary
from priorfolio.language.statements import Basket, Estimate, Holding, Ranking, RiskClaim, Statement


def echo(said: Statement, vocabulary: Vocabulary, benchmark: Vector) -> str:
    def name(holding: Holding) -> str:
        if isinstance(holding, str):
            return holding
        if holding.column in (None, FACTOR):
            return holding.text if holding.column is None else f"{holding.text} (the factor)"
        members = vocabulary.members(holding)
        if len(members) == 1:
            return f"{holding.text} ({vocabulary.universe.keys[members[0]]})"
        weighted = "as in the benchmark" if benchmark[members].any() else "equally"
        return f"{holding.text} ({len(members)} assets, weighted {weighted})"

    def spell(basket: Basket) -> str:
        if len(basket) == 1:
            return name(basket[0][0])
        return " + ".join(f"{percent(share)} {name(holding)}" for holding, share in basket)

    if isinstance(said, Ranking):
        return "expected returns rank " + " > ".join(map(spell, said.baskets))
    if isinstance(said, RiskClaim):
        about = " and ".join(map(spell, said.baskets))
        if said.threshold is None or said.period is None:
            return f"the {said.kind} of {about} is {_figure(said)}"
        fall = f"falls {percent(-said.threshold)} in {12 * said.period:.3g} months"
        return f"the chance that {about} {fall.replace(' 1 months', ' a month')} is {_figure(said)}"
    assert isinstance(said, Estimate)
    amount = ("", "at least ", "at most ")[said.side] + percent(said.margin)
    amount += "" if said.sd is None else f" ± {percent(said.sd)}"
    if said.loser is not None:
        return f"{spell(said.winner)} beats {spell(said.loser)} by {amount} a year"
    factor = all(getattr(holding, "column", None) == FACTOR for holding, _ in said.winner)
    return f"{spell(said.winner)} returns {amount} a year{'' if factor else ' in total'}"


def _figure(said: RiskClaim) -> str:
    lower, upper = (
        f"{end:g}" if said.kind == "correlation" or math.isinf(end) else percent(end)
        for end in (said.lower, said.upper)
    )
    if math.isinf(said.upper - said.lower):
        return f"at most {upper}" if math.isinf(said.lower) else f"at least {lower}"
    return lower if lower == upper else f"between {lower} and {upper}"
