"""What vendors call their columns. In each list, an earlier name wins over a later one."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from priorfolio.files.cells import key_of, keys
from priorfolio.files.units import NO_UNIT, Unit, header_keys

DATE = keys(
    "date dates datum fecha data dato päivämäärä observation_date trade_date price_date "
    "as_of_date as_of datadate caldt dlycaldt mthcaldt effective_date nav_date datetime timestamp "
    "time_period period month_end day week month monat mois mes time year jahr"
)
ASSET = keys(
    "asset ticker symbol ticker_symbol tic asset_name instrument security stock fund ric code "
    "symbole símbolo simbolo kürzel wertpapier titre titolo activo ativo isin cusip sedol wkn "
    "permno security_id asset_id id name security_name investment_name company nom nombre nome"
)
CURRENCY = keys("currency ccy curr crncy currency_code währung devise moneda valuta")
ADJUSTED_CLOSE = keys(
    "adj_close adjusted_close adjusted close_adj adj_price adjusted_price adjusted_closing_price "
    "tot_return_index_gross_dvds total_return_index"
)
CLOSE = keys(
    "close close/last closing_price close_price px_last last_price price prices last prc dlyprc "
    "mthprc prccd prccm nav settle schlusskurs schluss zuletzt letzter kurs preis dernier clôture "
    "cours prix último cierre precio chiusura prezzo fechamento preço slotkoers slot laatste koers "
    "stängningskurs senaste sluttkurs lukkekurs zamkniecie"
)
RETURN = keys("total_return ret return returns dlyret mthret daily_return monthly_return rendite")
MARKET_CAP = keys(
    "market_cap market_capitalization market_capitalisation mkt_cap mcap cap cur_mkt_cap "
    "market_caps mthcap dlycap capitalization capitalisation marktkapitalisierung"
)
SHARES = keys(
    "shares quantity qty shares_held number_of_shares units share_quantity stück stückzahl anzahl "
    "quantité cantidad quantità quantidade aantal antal"
)
WEIGHT = keys("weight weights current_weight portfolio_weight gewicht gewichtung poids peso")
PRICE_NOW = (*keys("price last_price current_price market_price share_price mark_price"), *CLOSE)
RATE = keys("rate cash_rate exchange_rate fx_rate fx yield")
VALUE = keys("value obs_value level")
NOTES = keys("note notes remark remarks comment comments")
RANGE = keys("open high low")
_OTHER = keys(
    "volume vol openint open_interest per change chg change_percent dividends dividend splits "
    "stock_splits capital_gains dividend_amount split_coefficient adj_open adj_high adj_low "
    "adj_volume px_open px_high px_low px_volume open_price high_price low_price vwap bid ask "
    "retx shrout turnover eröffnung eröffn erster hoch tief volumen umsatz stücke ouverture ouv "
    "plus_haut plus_bas haut bas variation var apertura abertura máximo mínimo máxima mínima "
    "massimo minimo hoog laag"
)
FIELDS = frozenset(
    (*ADJUSTED_CLOSE, *CLOSE, *RETURN, *MARKET_CAP, *RATE, *VALUE, *RANGE, *_OTHER, *CURRENCY)
)
_JOINED = re.compile(
    r"(?:(?P<lead>{0})[ ._:-]+(?P<late>.+)|(?P<early>.+?)[ ._:-]+(?P<trail>{0}))".format(
        "adj(?:usted)?[ ._]*close|adjusted|close|open|high|low|volume"
    ),
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def field_of(header: str) -> tuple[str, Unit]:
    """The vendor's field that a header names, and its unit; "" for any other header."""
    readings = header_keys(re.sub(r"^\d\. ", "", header))  # Alpha Vantage numbers its fields
    return next(((key, unit) for key, unit in readings if key in FIELDS), ("", NO_UNIT))


def split_joined(header: str) -> tuple[str, str] | None:
    """The asset and the field in a header such as "AAPL.Close" or "Close_AAPL"."""
    match = _JOINED.fullmatch(header)
    return match and (match["late"] or match["early"], match["lead"] or match["trail"])


def first_named(headers: Sequence[str], names: Sequence[str]) -> int | None:
    """The column with the earliest of `names` as its header."""
    columns: Mapping[str, int] = {key_of(h): c for c, h in reversed(list(enumerate(headers)))}
    return next((columns[name] for name in names if name in columns), None)
