"""What a user can say about a file when the file itself does not."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, cast, get_args

from priorfolio.core.errors import InputError

DateOrder: TypeAlias = Literal["day-first", "month-first"]
DecimalMark: TypeAlias = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None


DEFAULTS = ReadOptions()


def checked(sheet: object, dates: object, decimal: object) -> ReadOptions:
    """Options from Python keywords, which no settings parser has looked at."""
    for name, value, kind in (("dates", dates, DateOrder), ("decimal", decimal, DecimalMark)):
        if value is not None and value not in get_args(kind):
            choices = " or ".join(f'"{choice}"' for choice in get_args(kind))
            raise InputError(f"{value!r} is not a choice.", place=name, hint=f"Use {choices}.")
    return ReadOptions(
        None if sheet is None else str(sheet),
        cast(DateOrder | None, dates),
        cast(DecimalMark | None, decimal),
    )
