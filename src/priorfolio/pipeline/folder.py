"""A portfolio is a folder: portfolio.toml and the files that it names."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pandas as pd
from pydantic import BeforeValidator

from priorfolio.core.errors import InputError, Problems, did_you_mean
from priorfolio.files.assets import load_assets
from priorfolio.files.covariance import load_covariance
from priorfolio.files.delimited import decoded
from priorfolio.files.holdings import load_holdings
from priorfolio.files.market import load_caps, load_fx, load_prices, load_rates, load_returns
from priorfolio.files.options import ReadOptions
from priorfolio.files.views import load_views
from priorfolio.pipeline.inputs import Inputs, only_source
from priorfolio.pipeline.result import Result, decide
from priorfolio.pipeline.settings import (
    DataSettings,
    MandateSettings,
    ModelSettings,
    Section,
    Settings,
    as_date,
    validated,
)
from priorfolio.views.ledger import Ledger

SETTINGS_FILE = "portfolio.toml"
T = TypeVar("T")


class _Spelling(Section):
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None


class _File(_Spelling):
    file: str
    sheet: str | None = None


File = Annotated[_File, BeforeValidator(lambda v: {"file": v} if isinstance(v, str) else v)] | None


class _Files(_Spelling):
    assets: File = None
    prices: File = None
    returns: File = None
    covariance: File = None
    views: File = None
    caps: File = None
    fx: File = None
    holdings: File = None
    cash_rate: File = None


_SECTIONS = {
    "data": [
        *(key for key in _Files.model_fields if key != "cash_rate"),
        *DataSettings.model_fields,
    ],
    "model": list(ModelSettings.model_fields),
    "mandate": list(MandateSettings.model_fields),
}


def run(folder: str | os.PathLike[str], as_of: Any = None) -> Result:
    """What `priorfolio run` computes for a folder. Nothing is written.

    With `as_of` (a date, or text like "2026-12-31"), nothing later is seen.
    """
    return decide(load_folder(Path(folder)), parse_as_of(as_of))


def parse_as_of(as_of: Any) -> pd.Timestamp | None:
    return None if as_of is None else as_date(as_of, "as-of")


def settings_path(folder: Path) -> Path:
    return folder if folder.suffix == ".toml" and not folder.is_dir() else folder / SETTINGS_FILE


def load_folder(folder: Path) -> Inputs:
    """Raises the problems of every file at once."""
    path, problems = settings_path(folder), Problems()
    text, document = _read_toml(path)
    place = _places(path.name, text)
    values = _flattened(document, place, problems)
    rate = values.get("cash_rate")
    rate_is_file = isinstance(rate, dict) or bool(re.search(r"\.[A-Za-z]{2,}$", str(rate)))
    named = [key for key in _Files.model_fields if key != "cash_rate" or rate_is_file]
    files = _Files()
    with problems.gather():
        files = validated(_Files, {key: values.pop(key) for key in named if key in values}, place)
        kind = only_source(dict(files), path.name)
        if files.assets is None:
            hint = 'Add assets = "assets.csv" under [data].'
            raise InputError("no file of assets is named.", place=path.name, hint=hint)
    with problems.gather():
        settings = validated(Settings, values, place)
    paths, notices = [path], []

    def load(key: str, loader: Callable[[Path, ReadOptions], T]) -> T | None:
        if entry := getattr(files, key):
            paths.append(path.parent / entry.file)
            spelling = {k: getattr(entry, k) or getattr(files, k) for k in _Spelling.model_fields}
            with problems.gather():
                if not paths[-1].exists():
                    nearby = [found.name for found in paths[-1].parent.glob("*")]
                    hint = did_you_mean(paths[-1].name, nearby)
                    raise InputError(f'there is no "{entry.file}".', place=place(key), hint=hint)
                loaded = loader(paths[-1], ReadOptions(sheet=entry.sheet, **spelling))
                table: Any = getattr(loaded, "table", loaded)
                notices.extend(table.notices)
                return loaded
        return None

    history = load("prices", load_prices) or load("returns", load_returns)
    covariance, assets = load("covariance", load_covariance), load("assets", load_assets)
    caps, fx, rates = load("caps", load_caps), load("fx", load_fx), load("cash_rate", load_rates)
    holdings, views, ledger = load("holdings", load_holdings), load("views", load_views), None
    with problems.gather():
        ledger = views and Ledger.of_table(views)
    problems.raise_any()
    assert assets is not None
    return Inputs(
        settings=settings,
        assets=assets,
        kind=kind,
        history=history,
        covariance=covariance and covariance.frame,
        covariance_source=covariance.source if covariance else "",
        caps=caps,
        fx=fx,
        cash_rates=rates,
        holdings=holdings and holdings.table,
        holdings_cash=holdings.cash if holdings else None,
        views=ledger,
        place=place,
        paths=tuple(paths),
        notices=tuple(notices),
    )


def _read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text, _ = decoded(path.read_bytes(), path.name)
        return text, tomllib.loads(text)
    except OSError as error:
        hint = f"Name the folder that holds {SETTINGS_FILE}, or make one with `priorfolio init`."
        raise InputError(f"{error.strerror}.", place=str(path), hint=hint) from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text and percentages need straight quotes, like cash_rate = "4%".'
        raise InputError(f"{error}.", place=path.name, hint=hint) from None


def _places(name: str, text: str) -> Callable[[str], str]:
    """Finds the line of a key, a section or a limit."""

    def place(wanted: str) -> str:
        key = re.escape(wanted[:200])
        found = re.search(rf"""^[ \t]*\[?{key}[ \t]*[=\].]|^[^#\n]*?["']{key}["']""", text, re.M)
        if found is None:
            return f"{name}, {wanted if wanted.isidentifier() else 'limits'}"
        line = text.count("\n", 0, found.start()) + 1
        return f"{name}, line {line}" + (f", {wanted}" if wanted.isidentifier() else "")

    return place


def _flattened(
    document: Mapping[str, Any], place: Callable[[str], str], problems: Problems
) -> dict[str, Any]:
    homes = {key: section for section, keys in _SECTIONS.items() for key in keys}
    values = {}
    for section, entries in document.items():
        if section in homes:
            section, entries = "", {section: entries}
        elif section not in _SECTIONS or not isinstance(entries, dict):
            hint = did_you_mean(section, [*_SECTIONS, *homes])
            problems.add(InputError("there is no such section.", place=place(section), hint=hint))
            continue
        for key, value in entries.items():
            if key not in homes:
                problem, hint = f'there is no setting "{key}".', did_you_mean(key, homes)
            elif homes[key] != section:
                problem, hint = "this is in the wrong section.", f"Move it under [{homes[key]}]."
            else:
                values[key] = value
                continue
            problems.add(InputError(problem, place=place(key), hint=hint))
    return values
