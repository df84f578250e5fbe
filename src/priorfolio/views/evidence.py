"""Turns views as stated into picks, targets and noise."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Array, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.capacity import LIVE_VIEWS
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.factor_model import as_operator
from priorfolio.core.labels import align, matched, numbers, positions
from priorfolio.core.units import missing_percent_sign, percent
from priorfolio.core.views import Views
from priorfolio.language.names import Vocabulary
from priorfolio.language.views import Basket, Statement
from priorfolio.views.ledger import Opinion

DEFAULT_CONFIDENCE = 0.5


def from_opinions(
    opinions: Sequence[Opinion],
    vocabulary: Vocabulary,
    benchmark: Vector,
    prior: Belief,
    cash_rate: float | None,
) -> Views:
    """Views with a confidence of zero must be left out: their noise is infinite."""
    problems, risky = Problems(), ~vocabulary.universe.cash
    picks, targets = np.zeros((len(opinions), len(benchmark))), np.zeros(len(opinions))
    for row, opinion in enumerate(opinions):
        said = opinion.statement
        targets[row] = said.margin
        picks[row] = _weights(said.winner, vocabulary, benchmark)
        if said.loser is not None:
            picks[row] -= _weights(said.loser, vocabulary, benchmark)
        elif cash_rate is not None:
            targets[row] -= cash_rate
        else:
            problems.add(
                InputError(
                    f'"{opinion.name}" is a total return, so it needs the rate that cash earns.',
                    place=opinion.place,
                    hint='Set cash_rate, like cash_rate = "4%", or write "beats cash by".',
                )
            )
        if np.abs(picks[row, risky]).max(initial=0.0) < 1e-12:
            problems.add(
                InputError(
                    f'"{opinion.name}" is about nothing risky: cash takes no view, '
                    "and nothing can beat itself.",
                    place=opinion.place,
                    hint="Remove it. The return on cash is the cash_rate setting.",
                )
            )
    problems.raise_any()
    picks *= risky
    variances = prior.pick_covariances(picks)[1].diagonal()
    noise = [_noise(o.statement, v) for o, v in zip(opinions, variances.tolist(), strict=True)]
    return Views(
        picks,
        targets,
        np.array(noise),
        _distinct([opinion.name for opinion in opinions]),
        [opinion.place for opinion in opinions],
        np.array([opinion.freshness for opinion in opinions]),
    )


def _weights(basket: Basket, vocabulary: Vocabulary, benchmark: Vector) -> Vector:
    weights = np.zeros(len(benchmark))
    for holding, share in basket:
        if holding == "benchmark":
            weights += share * benchmark
        elif holding != "cash":
            members = vocabulary.members(holding)
            held = benchmark[members]
            weights[members] += share * (held / held.sum() if held.any() else 1 / len(members))
    return weights


def _noise(said: Statement, prior_variance: float) -> float:
    if said.sd is not None:
        return said.sd**2
    confidence = DEFAULT_CONFIDENCE if said.confidence is None else said.confidence
    return prior_variance * (1 - confidence) / confidence


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def echo(said: Statement, vocabulary: Vocabulary, benchmark: Vector) -> str:
    """The view as it was understood."""

    def spell(basket: Basket) -> str:
        parts = []
        for holding, share in basket:
            text = holding if isinstance(holding, str) else holding.text
            if not isinstance(holding, str) and holding.column is not None:
                members = vocabulary.members(holding)
                weighted = "as in the benchmark" if benchmark[members].any() else "equally"
                several = f"{len(members)} assets, weighted {weighted}"
                alone = vocabulary.universe.keys[members[0]]
                text += f" ({several if len(members) > 1 else alone})"
            parts.append(text if len(basket) == 1 else f"{percent(share)} {text}")
        return " + ".join(parts)

    amount = percent(said.margin) + ("" if said.sd is None else f" ± {percent(said.sd)}")
    if said.loser is None:
        return f"{spell(said.winner)} returns {amount} a year in total"
    return f"{spell(said.winner)} beats {spell(said.loser)} by {amount} a year"


def from_matrices(picks: Any, targets: Any, noise: Any, labels: pd.Index, prior: Belief) -> Views:
    """Raw P, q and Omega, in excess of cash. Without Omega each view has the default confidence."""
    if picks is None or targets is None:
        raise InputError("P and q are both needed.", place="views")
    if isinstance(picks, pd.Series):
        picks = picks.to_frame().T
    matrix = np.atleast_2d(numbers(picks, "P"))
    LIVE_VIEWS.check(len(matrix), "P")
    rows: pd.Index = pd.RangeIndex(len(matrix))
    if isinstance(picks, pd.DataFrame):
        named = positions(labels, picks.columns, "P")
        matched(labels[named >= 0], picks.columns, "P")
        matrix, rows = np.column_stack([matrix, np.zeros(len(matrix))])[:, named], picks.index
    elif isinstance(targets, pd.Series):
        rows = targets.index
    if matrix.shape != (len(rows), len(labels)) or not np.isfinite(matrix).all():
        raise InputError(
            f"expected finite numbers, a row for each view and {len(labels)} columns, "
            f"not shape {matrix.shape}.",
            place="P",
        )
    if not isinstance(targets, pd.Series | dict):
        targets = numbers(targets, "q").ravel()
    values = align(targets, rows, "q")
    for row in (np.abs(values) > np.abs(matrix).max(axis=1, initial=0.0)).nonzero()[0]:
        if not matrix[row].any():
            raise InputError(f"row {row} picks no asset.", place="P", hint="Remove it.")
        raise missing_percent_sign(values[row], place=f"q[{row}]")
    names = _distinct(
        [row if isinstance(row, str) else f"view {k}" for k, row in enumerate(rows, 1)]
    )
    places = [f"P, row {row + 1}" for row in range(len(rows))]
    if noise is None:
        return Views(matrix, values, prior.pick_covariances(matrix)[1].diagonal(), names, places)
    return Views(matrix, values, _given_noise(noise, rows), names, places)


def _given_noise(noise: Any, rows: pd.Index) -> Array:
    if np.ndim(noise) == 2:
        return as_operator(noise, rows, "Omega").dense()
    variances = align(noise if np.ndim(noise) else [noise] * len(rows), rows, "Omega")
    if (variances < 0).any():
        raise InputError("a variance cannot be negative.", place="Omega")
    return variances
