"""Tries a folder without writing anything, to show what is inferred and what is wrong."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.covariance import LowRankCovariance
from priorfolio.core.errors import InputError, Problems
from priorfolio.language.limits import LimitParser
from priorfolio.language.names import Vocabulary
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.folder import FolderReader, parse_as_of
from priorfolio.pipeline.mandate import build_mandate
from priorfolio.pipeline.result import decide


@dataclass(frozen=True)
class Findings:
    files: list[str]  # a line for each file that was read
    notices: list[str]
    problems: Problems


def check_folder(folder: Path, as_of: str | None) -> Findings:
    reader, problems, date = FolderReader(folder), Problems(), parse_as_of(as_of)
    try:
        notices = decide(reader.inputs(), date).notices
    except InputError as error:
        notices, wording = reader.notices, Problems()
        problems.add(error)
        # Faulty data stops a run early, but the views and limits can be read without it.
        if "assets" in reader.tables:
            with Problems().gather():
                _check_wording(reader, date, wording)
        seen = {str(error) for error in problems.errors}
        problems.errors += [error for error in wording.errors if str(error) not in seen]
    files = [
        f"{table.source}: {key}, {len(table.frame):,} rows and {table.frame.shape[1]:,} columns."
        for key, table in reader.tables.items()
    ]
    return Findings(files, notices, problems)


def _check_wording(reader: FolderReader, date: pd.Timestamp | None, problems: Problems) -> None:
    assets = Assets(reader.tables["assets"])
    universe, size = assets.universe, len(assets.universe)
    if column := assets.benchmark_column():
        with problems.gather():
            assets.benchmark_sizes(column)
    tables, ledger, settings = reader.tables, reader.ledger, reader.settings
    has_factors = {"loadings", "factor_returns"} & tables.keys() or settings.risk == "statistical"
    if ledger is not None and not has_factors:
        latest = None if ledger.last_row is None else ledger.date(ledger.last_row)
        with problems.gather():
            ledger.live(date or latest, settings.half_life, Vocabulary(universe))
    anything, equal = LowRankCovariance(np.ones(size), np.zeros((size, 0))), np.full(size, 1 / size)
    with problems.gather():
        build_mandate(
            settings, LimitParser(Vocabulary(universe), anything, equal, equal), reader.place
        )
