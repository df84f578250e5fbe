"""The stated limits on input size."""

from dataclasses import dataclass

from priorfolio.core.errors import InputError


@dataclass(frozen=True)
class Capacity:
    most: int
    what: str
    remedy: str

    def check(self, count: int, place: str) -> None:
        if count > self.most:
            raise InputError(
                f"{count:,} {self.what} is past the limit of {self.most:,}.",
                place=place,
                hint=self.remedy,
            )


FACTOR_ASSETS = Capacity(20_000, "assets", "Narrow the universe.")
DENSE_ASSETS = Capacity(
    5_000,
    "assets with a dense covariance",
    "Narrow the universe, or give a factor model (FactorCovariance).",
)
FRONTIER_ASSETS = Capacity(5_000, "assets on a frontier", "Optimise for the targets you need.")
FILE_CELLS = Capacity(200_000_000, "cells in a file", "Drop the dates or columns you do not need.")
LEDGER_ROWS = Capacity(1_000_000, "rows of views", "Move old views to another file.")
LIVE_VIEWS = Capacity(5_000, "live views", "Merge views, or give older ones a shorter horizon.")
STATEMENT_CHARACTERS = Capacity(
    10_000, "characters in a view or limit", "Name a group instead of listing its assets."
)
