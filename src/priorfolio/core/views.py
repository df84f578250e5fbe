"""Evidence about expected returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from priorfolio.core.arrays import Array, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Views:
    """targets = picks @ expected returns + noise."""

    picks: Matrix  # (views, assets)
    targets: Vector  # (views,) annual excess returns
    noise: Array  # (views,) variances, or their (views, views) covariance; zero is certainty
    names: Sequence[str]  # (views,) distinct, in the user's words
    places: Sequence[str]  # (views,) the line that each came from
    # (views,) in (0, 1]: how the expected returns that each view saw correlate with today's.
    freshness: Vector | float = 1.0

    def __len__(self) -> int:
        return len(self.targets)
