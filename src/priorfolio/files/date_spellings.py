"""One written date, and the days that it could mean."""

import calendar
import datetime as dt
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# English, German, French, Spanish, Italian, Portuguese, Dutch, Nordic, Finnish, Polish.
_MONTHS = [
    "january januar janner janvier enero gennaio janeiro januari tammikuuta stycznia",
    "february februar fevrier febrero febbraio fevereiro februari helmikuuta lutego",
    "march mar marz maerz mrz mars marzo marco maart mrt marts maaliskuuta marca",
    "april avril abril aprile huhtikuuta kwietnia",
    "may mai mayo maggio maio mei maj toukokuuta maja",
    "june juni juin junio giugno junho kesakuuta czerwca",
    "july juli juillet julio luglio julho heinakuuta lipca",
    "august aout agosto augustus augusti elokuuta sierpnia",
    "september septembre septiembre settembre setembro syyskuuta wrzesnia",
    "october oktober octobre octubre ottobre outubro lokakuuta pazdziernika",
    "november novembre noviembre novembro marraskuuta listopada",
    "december dezember decembre diciembre dicembre dezembro desember joulukuuta grudnia",
]
_WEEKDAYS = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
    "montag",
    "dienstag",
    "mittwoch",
    "donnerstag",
    "freitag",
    "samstag",
    "sonntag",
    "lundi",
    "mardi",
    "mercredi",
    "jeudi",
    "vendredi",
    "samedi",
    "dimanche",
    "lunes",
    "martes",
    "miercoles",
    "jueves",
    "viernes",
    "sabado",
    "domingo",
    "lunedi",
    "martedi",
    "mercoledi",
    "giovedi",
    "venerdi",
    "sabato",
    "domenica",
    "maandag",
    "dinsdag",
    "woensdag",
    "donderdag",
    "vrijdag",
    "zaterdag",
    "zondag",
]
_TIME = re.compile(
    r"(?:t|,? (?:at )?|(?<=\d{4}):)\d{1,2}[:h]\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?"
    r" ?(?:[a-z]{1,4})? ?(?:[+-]\d\d?(?::?\d\d)?)?$"
)
_QUARTER = re.compile(r"(\d{4})[ -]?q([1-4])|q([1-4])[ /-]?(\d{4})")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|o)\b|\b(?:de|del|of|den)\b|(?<=\d{4})m(?=\d)")
_SPREADSHEET_ZERO = dt.date(1899, 12, 30).toordinal()
UNIX_ZERO = dt.date(1970, 1, 1).toordinal()
UNIX_TIME = "numbers as Unix times, in UTC"
_YEARS = range(1700, 2200)


class Readings(NamedTuple):
    """Ordinal days under each order of the parts; 0 where that order gives no date."""

    day_first: int = 0
    month_first: int = 0
    year_first: int = 0
    form: str = ""  # what the user should be told was assumed


@lru_cache(maxsize=1024)
def month_named(word: str) -> int:
    """The month that the word names or abbreviates; 0 if none, or several."""
    named = [(name, number) for number, names in enumerate(_MONTHS, 1) for name in names.split()]
    found = {number for name, number in named if name == word} or {
        number for name, number in named if len(word) >= 3 and name.startswith(word)
    }
    return found.pop() if len(found) == 1 else 0


def _day(year: str, month: str | int, day: str | None = None) -> int:
    """Without a day, the last of the month."""
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= dt.date.today().year + 1 else 1900
    if number not in _YEARS or not 1 <= int(month) <= 12:
        return 0
    last = calendar.monthrange(number, int(month))[1]
    chosen = last if day is None else int(day)
    return dt.date(number, int(month), chosen).toordinal() if 1 <= chosen <= last else 0


def _only(day: int, form: str = "") -> Readings:
    return Readings(day, day, day, form)


def _from_number(digits: str) -> Readings:
    match len(digits):
        case 4:
            return _only(_day(digits, 12), "years as 31 December")
        case 5 if int(digits) < 80_000:
            return _only(_SPREADSHEET_ZERO + int(digits), "numbers as spreadsheet dates")
        case 6:
            return _only(_day(digits[:4], digits[4:]), "months as their last day")
        case 8:
            return _only(_day(digits[:4], digits[4:6], digits[6:]))
        case 9 | 10 | 12 | 13:
            seconds = int(digits) // (1000 if len(digits) > 10 else 1)
            day = UNIX_ZERO + seconds // 86_400
            return _only(day if seconds < 4e9 else 0, UNIX_TIME)
    return Readings()


def _with_month_name(words: list[str], numbers: list[str]) -> Readings:
    month = month_named(words[0])
    if not month or len(words) > 1:
        return Readings()
    match numbers:
        case [year]:
            return _only(_day(year, month), "months as their last day")
        case [year, day] if len(year) == 4:
            return _only(_day(year, month, day))
        case [day, year]:
            return _only(_day(year, month, day))
    return Readings()


def readings(text: str) -> Readings:
    """Times of day and time zones are dropped: the date is the one that was written."""
    if len(text) == 10 and text[4] == text[7] == "-":
        try:
            date = dt.date.fromisoformat(text)
            return _only(date.toordinal() if date.year in _YEARS else 0)
        except ValueError:
            return Readings()
    if not 4 <= len(text) <= 60:
        return Readings()
    text = unicodedata.normalize("NFKD", text.lower())
    text = _TIME.sub("", "".join(c for c in text if not unicodedata.combining(c))).strip()
    if number := re.fullmatch(r"(\d+)(?:\.0+)?|([2-5]\d{4})[.,]\d+", text, re.ASCII):
        return _from_number(number[1] or number[2])
    if re.fullmatch(r"\d\d([,. ])\d{3}\1\d{3}", text):  # 20240131, formatted as an amount
        return _from_number(re.sub(r"\D", "", text))
    if quarter := _QUARTER.fullmatch(text):
        month = 3 * int(quarter[2] or quarter[3])
        return _only(_day(quarter[1] or quarter[4], month), "quarters as their last day")
    text = _FILLER.sub(" ", text)
    if not re.fullmatch(r"[a-z0-9][a-z0-9 ./,'’–-]*", text):
        return Readings()
    words, numbers = re.findall(r"[a-z]+", text), re.findall(r"\d+", text)
    if any(len(number) not in (1, 2, 4) for number in numbers):
        return Readings()
    # A weekday may look like a month, as in "mar. 5 mars 2024", so only a spare word is one.
    if len(words) + len(numbers) == 4 and words and text.startswith(words[0]):
        words = words[any(day.startswith(words[0]) for day in _WEEKDAYS) :]
    if words:
        yearless = len(numbers) == 1 and len(numbers[0]) < 4 and text[0].isdigit()  # 31-Jan
        return Readings() if yearless else _with_month_name(words, numbers)
    match numbers:
        case [year, month_number, day] if len(year) == 4:
            return _only(_day(year, month_number, day))
        case [first, second, last]:
            year_first = _day(first, second, last) if len(first) == len(last) == 2 else 0
            return Readings(_day(last, second, first), _day(last, first, second), year_first)
        case [_, _] if max(map(len, numbers)) == 4:
            month_number, year = sorted(numbers, key=len)
            return _only(_day(year, month_number), "months as their last day")
    return Readings()


def is_date(text: str) -> bool:
    return any(readings(text)[:3])
