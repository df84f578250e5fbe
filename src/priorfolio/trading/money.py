"""Amounts to the cent."""

import math

import numpy as np

from priorfolio.core.arrays import Array, Vector

CENT = 0.01


def to_cents(amounts: Array) -> Array:
    """Round to the cent, halves away from zero, also where binary leaves a half just short."""
    rounded: Array = np.trunc(amounts * (100 + 1e-13) + np.copysign(0.5, amounts)) / 100
    return rounded


def fees_on(values: Array, rates: Array) -> Array:
    return to_cents(np.abs(values) * rates)


def to_cents_keeping_sum(amounts: Vector) -> Vector:
    """Round to the cent so that the column still adds up, however long it is.

    The few amounts nearest to half a cent go the other way; none moves by a whole cent.
    """
    cents = np.rint(100 * to_cents(amounts))
    lost = 100 * amounts - cents
    missing = round(math.fsum(lost.tolist()))
    if missing:
        side = math.copysign(1, missing)
        cents[np.argsort(-side * lost, kind="stable")[: abs(missing)]] += side
    return cents / 100 + 0.0
