"""The orders that a broker takes: multiples of a lot, none below the minimum."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorfolio.core.arrays import Array, Indices, Vector


@dataclass(frozen=True, eq=False)
class Grid:
    """Allowed orders, in shares. Methods take (assets,) or (any, assets).

    `lowest` and `highest` are always allowed themselves: that is how an odd lot is sold out.
    """

    # A lot is digits / scale, so that 7 lots of 0.1 are 0.7 and not 0.7000000000000001.
    digits: Vector
    scale: Vector
    lots: Vector
    fewest: Vector  # lots in the smallest order
    lowest: Vector
    highest: Vector

    @classmethod
    def of(cls, lots: Vector, smallest: Vector) -> Self:
        """Any multiple of `lots` that is zero or at least `smallest` in size."""
        scale = 10 ** np.maximum(-np.floor(np.log10(lots)), 0)
        scale *= np.where((lots * scale).round(10) % 1 == 0, 1, 1000)  # as for 0.25
        fewest = np.maximum(np.ceil(smallest / lots * (1 - 1e-15)), 1)
        endless = np.full(len(lots), np.inf)
        return cls((lots * scale).round(10), scale, lots, fewest, -endless, endless)

    @property
    def smallest(self) -> Vector:
        """The size of the smallest order."""
        return self.fewest * self.lots

    def between(self, lowest: Vector, highest: Vector) -> Self:
        return type(self)(self.digits, self.scale, self.lots, self.fewest, lowest, highest)

    def within(self, other: "Grid") -> Self:
        """The part inside `other`'s range; its nearer end if the two do not meet."""
        return self.between(other.clip(self.lowest), other.clip(self.highest))

    def including(self, orders: Vector) -> Self:
        return self.between(np.minimum(self.lowest, orders), np.maximum(self.highest, orders))

    def take(self, assets: Indices) -> Self:
        return type(self)(*(column[assets] for column in vars(self).values()))

    def clip(self, orders: Array) -> Array:
        clipped: Array = np.minimum(np.maximum(orders, self.lowest), self.highest)
        return clipped

    def floor(self, orders: Array) -> Array:
        """The largest allowed order that is no larger; `lowest` if there is none."""
        return np.where(orders >= self.highest, self.highest, self.clip(self._whole_lots(orders)))

    def ceil(self, orders: Array) -> Array:
        return np.where(orders <= self.lowest, self.lowest, self.clip(-self._whole_lots(-orders)))

    def above(self, orders: Array, at_least: Array | float = 0.0) -> Array:
        """The next allowed order, `at_least` shares away; `highest` stays where it is."""
        return self.ceil(orders + np.maximum(at_least, 0.01 * self.lots))

    def below(self, orders: Array, at_least: Array | float = 0.0) -> Array:
        return self.floor(orders - np.maximum(at_least, 0.01 * self.lots))

    def _whole_lots(self, orders: Array) -> Array:
        count = orders / self.lots
        count = np.floor(count + (1e-9 + 1e-15 * np.abs(count)))  # forgive the division's error
        count = np.where(np.abs(count) < self.fewest, (count < 0) * -self.fewest, count)
        rounded: Array = count * self.digits / self.scale
        return rounded
