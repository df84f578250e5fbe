"""Observations from long tables and from folders of downloads, joined by date."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Matrix, Vector
from priorfolio.core.capacity import FILE_CELLS
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.table import Table
from priorfolio.files.sources import ENDING


def pivot(
    source: str, dates: pd.DatetimeIndex, owners: Indices, width: int, values: Vector
) -> tuple[pd.DatetimeIndex, Matrix]:
    """A date that an asset has twice gets a second row, for the checks on repeats to judge."""
    rows, index = pd.factorize(dates)
    FILE_CELLS.check(len(index) * width, source)
    slots = rows * width + owners
    taken = np.zeros(len(index) * width, dtype=bool)
    taken[slots] = True
    if taken.sum() < len(slots):
        repeat = pd.Series(slots).groupby(slots).cumcount().to_numpy()
        rows, pairs = pd.factorize(repeat * len(index) + rows)
        index = index[pairs % len(index)]
        FILE_CELLS.check(len(index) * width, source)
    table = np.full((len(index), width), np.nan)
    table[rows, owners] = values
    return pd.DatetimeIndex(index, name="date"), table


def read_folder(folder: Path, read_file: Callable[[Path], Table]) -> Table:
    source = folder.resolve().name
    try:
        # Hidden files and "~$" lock files are the system's, not the user's.
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", place=str(folder)) from error
    paths = [p for p in entries if ENDING.search(p.name) and p.stem.lower() != "readme"]
    if not paths:
        hint = "Put one CSV file for each asset directly in it."
        raise InputError("the folder holds no table.", place=source, hint=hint)
    problems = Problems()
    tables = []
    for path in paths:
        with problems.gather():
            tables.append(read_file(path))
    problems.raise_any()

    notices = [f"{source}: joined {len(paths)} files by date.", *_merged_notices(tables)]
    if others := [entry.name for entry in entries if entry not in set(paths)]:
        notices.append(f"{source}: ignored {listed(others, 6)}.")
    columns = [(table, name) for table in tables for name in table.frame.columns]
    names = [name for _, name in columns]
    if _share_a_header(tables):
        names = [ENDING.sub("", path.name) for path in paths]
        notices.append(f"{source}: each asset is named after its file.")
    codes, assets = pd.factorize(pd.Index(names))
    dates, values = pivot(
        source,
        pd.DatetimeIndex(np.concatenate([table.frame.index for table, _ in columns])),
        np.repeat(codes, [len(table.frame) for table, _ in columns]),
        len(assets),
        np.concatenate([table.frame[column] for table, column in columns]),
    )
    pairs = list(zip(names, columns, strict=True))
    unadjusted = {name for name, (table, column) in pairs if column not in table.adjusted}
    return Table(
        pd.DataFrame(values, index=dates, columns=assets).sort_index(kind="stable"),
        source,
        notices=tuple(notices),
        currency_signs={
            name: sign
            for name, (table, column) in pairs
            if (sign := table.currency_signs.get(column))
        },
        adjusted=frozenset(names) - unadjusted,
    )


def _share_a_header(tables: list[Table]) -> bool:
    """Whether the files give one word for "price" that is not known here, and not one asset."""
    first = tables[0].frame
    return (
        len(tables) > 1
        and first.shape[1] == 1
        and all(table.frame.columns.equals(first.columns) for table in tables)
        and not any(first.columns[0].lower() in table.source.lower() for table in tables)
        and len(first.index.intersection(tables[1].frame.index)) > len(first) / 2
    )


def _merged_notices(tables: list[Table]) -> list[str]:
    """One notice for an inference that many files share."""
    sources: dict[str, list[str]] = {}
    for table in tables:
        for notice in table.notices:
            sources.setdefault(notice.removeprefix(f"{table.source}: "), []).append(table.source)
    return [f"{listed(files, 4)}: {inference}" for inference, files in sources.items()]
