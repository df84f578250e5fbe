"""Writes files whole or not at all."""

import csv
import io
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from priorfolio.core.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_files(
    folder: Path, files: Mapping[str, Iterable[str]], keep: Sequence[Path] = ()
) -> None:
    """Each file is given as pieces of text. None is replaced until all are safely on disk.

    Raises `InputError` rather than replace one of the `keep` files.
    """
    drafts: dict[Path, Path] = {}
    try:
        for name in files:
            target = folder / name
            if target.exists() and any(p.samefile(target) or p.samefile(folder) for p in keep):
                raise InputError(
                    f"writing {name} here would replace an input.",
                    place=str(folder),
                    hint="Choose another folder with --out.",
                )
        folder.mkdir(parents=True, exist_ok=True)
        for name, pieces in files.items():
            draft = drafts[folder / name] = folder / f".{name}.{uuid.uuid4().hex}.tmp"
            with draft.open("x", encoding="utf-8", newline="") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
        for target, draft in drafts.items():
            draft.replace(target)
    except OSError as error:
        hint = (
            "Check that it is a folder you may write to, with room, and that no file in it is open."
        )
        raise InputError(
            f"cannot write here ({error.strerror}).", place=str(folder), hint=hint
        ) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def csv_text(frame: pd.DataFrame) -> list[str]:
    """Without the index. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return int(value) if value.is_integer() else value
        return (
            f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
        )

    text = io.StringIO()
    rows = [frame.columns.tolist(), *frame.to_numpy(object).tolist()]
    csv.writer(text, lineterminator="\n").writerows([cell(value) for value in row] for row in rows)
    return [text.getvalue()]
