"""Turns views as stated into picks, targets and noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.views import Views
from priorfolio.language.names import FACTOR, Name, Vocabulary
from priorfolio.language.statements import Basket, Estimate, Ranking, RiskClaim
from priorfolio.views.ledger import Opinion
from priorfolio.views.rankings import Order
from priorfolio.views.risk_views import RiskView


def is_plain(opinion: Opinion) -> bool:
    """Whether it gives a value for an expected return, as in Black-Litterman."""
    return isinstance(opinion.statement, Estimate) and not opinion.statement.side


@dataclass(frozen=True, eq=False)
class Picker:
    """A pick has a weight for each asset, then one for each of the vocabulary's factors."""

    vocabulary: Vocabulary
    benchmark: Vector
    cash_rate: float | None

    def views(self, opinions: Sequence[Opinion], prior: Belief) -> Views:
        """From plain opinions, none with a confidence of zero."""
        problems, count = Problems(), len(opinions)
        picks, targets = np.zeros((count, len(prior.mean))), np.zeros(count)
        stated_noise = np.full(count, np.nan)
        for row, opinion in enumerate(opinions):
            said = opinion.statement
            assert isinstance(said, Estimate)
            with problems.gather():
                picks[row] = self._pick(opinion, said.winner, said.loser)[: picks.shape[1]]
                targets[row] = self._excess(opinion, said)
            stated_noise[row] = np.nan if said.sd is None else said.sd**2
        problems.raise_any()
        trust = np.array([opinion.trust for opinion in opinions])
        noise = prior.pick_variances(picks) * (1 - trust) / trust
        return Views(
            picks,
            targets,
            np.where(np.isnan(stated_noise), noise, stated_noise),
            [opinion.name for opinion in opinions],
            [opinion.place for opinion in opinions],
            np.array([opinion.freshness for opinion in opinions]),
        )

    def order(self, opinion: Opinion, width: int) -> Order:
        """From a ranking, a floor or a ceiling."""
        if isinstance(said := opinion.statement, Ranking):
            picks = np.array([self._pick(opinion, *pair) for pair in pairwise(said.baskets)])
            floors = np.zeros(len(picks))
        else:
            assert isinstance(said, Estimate)
            picks = said.side * self._pick(opinion, said.winner, said.loser)[None]
            floors = np.array([said.side * self._excess(opinion, said)])
        return Order(
            picks[:, :width], floors, opinion.trust, opinion.freshness, opinion.name, opinion.place
        )

    def risk_view(self, opinion: Opinion) -> RiskView:
        said = opinion.statement
        assert isinstance(said, RiskClaim)
        picks: Matrix = np.array([self._pick(opinion, basket, None) for basket in said.baskets])
        if picks[:, len(self.benchmark) :].any():
            problem = f'"{opinion.name}" is about the risk of a factor, which is not supported.'
            raise InputError(problem, place=opinion.place, hint="Name assets or groups.")
        return RiskView(
            kind=said.kind,
            picks=picks[:, : len(self.benchmark)],
            lower=said.lower,
            upper=said.upper,
            confidence=opinion.trust * opinion.freshness,
            name=opinion.name,
            place=opinion.place,
            threshold=said.threshold,
            period=said.period,
        )

    def _pick(self, opinion: Opinion, winner: Basket, loser: Basket | None) -> Vector:
        assets = len(self.benchmark)
        pick = np.zeros(assets + len(self.vocabulary.factors))
        for sign, basket in ((1, winner), (-1, loser or ())):
            for holding, share in basket:
                if holding == "benchmark":
                    if not self.benchmark.any():
                        problem = f'"{opinion.name}" names the benchmark, but none is given.'
                        raise InputError(problem, place=opinion.place, hint="Pass benchmark=.")
                    pick[:assets] += sign * share * self.benchmark
                elif holding != "cash" and holding.column is None:
                    pick[holding.position] += sign * share
                elif holding != "cash":
                    members = self.vocabulary.members(holding)
                    held = self.benchmark[members] if len(members) > 1 else None
                    split = (
                        held / held.sum() if held is not None and held.any() else 1 / len(members)
                    )
                    pick[members] += sign * share * split
        pick[:assets][self.vocabulary.universe.cash] = 0.0
        if pick @ pick < 1e-24:
            raise InputError(
                f'"{opinion.name}" is about nothing risky: cash takes no view, '
                "and nothing can beat itself.",
                place=opinion.place,
                hint="Remove it. The return on cash is the cash_rate setting.",
            )
        return pick

    def _excess(self, opinion: Opinion, said: Estimate) -> float:
        """The margin over cash. A factor's return is in excess of cash already."""
        funded = sum(
            share
            for held, share in said.winner
            if not (isinstance(held, Name) and held.column == FACTOR)
        )
        if said.loser is not None or not funded:
            return said.margin
        if self.cash_rate is None:
            raise InputError(
                f'"{opinion.name}" is a total return, so it needs the rate that cash earns.',
                place=opinion.place,
                hint='Set cash_rate, like cash_rate = "4%", or write "beats cash by".',
            )
        return said.margin - funded * self.cash_rate
