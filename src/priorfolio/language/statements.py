"""What a view says, once it is read."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from priorfolio.language.names import Name

Holding: TypeAlias = Name | Literal["cash", "benchmark"]
Basket: TypeAlias = tuple[tuple[Holding, float], ...]  # weights sum to 1


def spread(winner: Basket, loser: Basket | None = None) -> Hashable:
    """What a view on expected returns is about, whichever side is put first."""
    net: dict[Holding, int] = {}
    for sign, basket in ((1, winner), (-1, loser or ())):
        for holding, weight in basket:
            if holding != "cash":
                net[holding] = net.get(holding, 0) + sign * round(weight * 1e9)
    return frozenset([frozenset(net.items()), frozenset((h, -w) for h, w in net.items())])


@dataclass(frozen=True)
class Estimate:
    """winner − loser is expected to be `margin` a year; with no loser, a total return."""

    winner: Basket
    loser: Basket | None
    margin: float
    sd: float | None = None
    side: int = 0  # 1 for "at least", −1 for "at most"

    @property
    def baskets(self) -> tuple[Basket, ...]:
        return self.winner, self.loser or ()

    @property
    def subject(self) -> Hashable:
        return spread(self.winner, self.loser)

    @property
    def claim(self) -> Hashable:
        """Equal for "A beats B by 2%" and "B beats A by −2%"."""
        if self.loser is None:
            return self
        forward = self.winner, self.loser, self.margin, self.side
        return frozenset([forward, (self.loser, self.winner, -self.margin, -self.side)]), self.sd


@dataclass(frozen=True)
class Ranking:
    baskets: tuple[Basket, ...]  # best first

    @property
    def subject(self) -> Hashable:
        return spread(*self.baskets) if len(self.baskets) == 2 else frozenset(self.baskets)


@dataclass(frozen=True)
class PriceTarget:
    asset: Name
    price: float

    @property
    def subject(self) -> Hashable:
        return spread(((self.asset, 1.0),))


@dataclass(frozen=True)
class RiskClaim:
    kind: Literal["volatility", "correlation", "tail"]
    baskets: tuple[Basket, ...]
    lower: float = 0.0
    upper: float = 0.0
    threshold: float | None = None  # tail: the return to fall below
    period: float | None = None  # tail: years

    @property
    def subject(self) -> Hashable:
        return self.kind, frozenset(self.baskets), self.threshold, self.period


@dataclass(frozen=True)
class Withdrawal:
    subject: Hashable


Claim: TypeAlias = Estimate | Ranking | PriceTarget | RiskClaim
Statement: TypeAlias = Claim | Withdrawal
