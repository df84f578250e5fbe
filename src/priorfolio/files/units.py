"""Currencies, percentages and multipliers, in a cell or in the header above it."""

import re
import unicodedata
from dataclasses import dataclass

from priorfolio.files.cells import key_of, keys

_WRITTEN = (
    "$ € £ ¥ ₹ ₩ ₺ ₽ ₪ US$ C$ CA$ A$ AU$ NZ$ HK$ S$ R$ MX$ NT$ CN¥ JP¥ p kr kr. Fr. zł Kč Ft "
    "USD EUR GBP GBp GBX JPY CHF CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON TRY RUB ILS "
    "ZAR ZAc BRL MXN CLP COP ARS PEN CNY CNH HKD SGD TWD KRW INR IDR MYR THB PHP AED SAR"
)
CURRENCIES = ("", *_WRITTEN.split())  # a cell's currency is kept as its position here
_SPOKEN = {"pence": "GBp", "euro": "EUR", "euros": "EUR", "dollars": "$", "pounds": "GBP"}
# Powers of ten. German "Bio." is left out: it is read as 10^9 by some and 10^12 by others.
POWERS = {
    word: power
    for power, words in {
        -4: "bp bps",
        -2: "% pct percent",
        3: "k tsd thousand thousands 000 000s",
        6: "m mm mn mil mio mln million millions",
        9: "b bn bil bln md mds mrd mld billion billions",
        12: "t tn trn trillion trillions",
    }.items()
    for word in words.split()
}
_BY_LOWER_CASE = {code.lower(): code for code in CURRENCIES if code.isupper()} | _SPOKEN
_FILLERS = keys("in of en per year annum pa")
_WORD = re.compile(r"[A-Z]{0,2}[$¥]|[€£%]|[^\W_]+")
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")


@dataclass(frozen=True)
class Unit:
    power: int = 0  # of ten: -2 for percent, 6 for millions
    currency: str = ""

    def __bool__(self) -> bool:
        return bool(self.power or self.currency)


NO_UNIT = Unit()


def unit_of(text: str) -> Unit:
    """The unit that all of `text` spells, as in "USD bn", "$M" or "in %"."""
    power, currency = 0, ""
    for word in _WORD.findall(text.replace("p.a.", "")):
        lower = word.lower()
        if lower in POWERS:
            power = POWERS[lower]
        elif word in CURRENCIES or lower in _BY_LOWER_CASE:
            currency = word if word in CURRENCIES else _BY_LOWER_CASE[lower]
        elif lower[:3] in _BY_LOWER_CASE and lower[3:] in POWERS:  # EURm
            power, currency = POWERS[lower[3:]], _BY_LOWER_CASE[lower[:3]]
        elif lower not in _FILLERS:
            return NO_UNIT
    return Unit(power, currency)


def bracketed_unit(header: str) -> tuple[str, Unit]:
    """A header without the brackets that end it, and the unit inside them."""
    match = _BRACKETED.fullmatch(header) if header.endswith((")", "]")) else None
    return (match[1], unit_of(match[2])) if match else (header, NO_UNIT)


def header_keys(header: str) -> list[tuple[str, Unit]]:
    """The ways to read a header as a key and a unit, the most literal first."""
    stem, unit = bracketed_unit(unicodedata.normalize("NFKC", header))
    readings = [(key_of(header), unit or Unit(-2 * ("%" in header))), (key_of(stem), unit)]
    for word in list(_WORD.finditer(stem))[:0:-1][:4]:
        if trailing := unit_of(stem[word.start() :]):
            reading = (key_of(stem[: word.start()]), trailing)
            # "Price $" has the same key as "Price", and must not lose its sign to it.
            readings.insert(0 if reading[0] == readings[0][0] else len(readings), reading)
    return readings


def stated_unit(preamble: str) -> Unit:
    """The unit that a title gives the whole table: "Returns (%)", "Values in USD millions"."""
    phrases = re.findall(
        r"\(([^()]*)\)|\bin ((?:\S+ )?(?:%|percent\b|\w+(?:ions|ands)\b))", preamble, re.I
    )
    units = [
        unit_of(inside or after) for inside, after in phrases if len(inside) != 1 or inside == "%"
    ]
    return next((unit for unit in units if unit.power), NO_UNIT)
