"""What a user can say about a file when the file itself does not."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["day-first", "month-first"]
DecimalMark: TypeAlias = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None


DEFAULTS = ReadOptions()
