"""A portfolio is a folder: portfolio.toml and the files that it names."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator

from priorfolio.core.errors import InputError, Problems, did_you_mean
from priorfolio.core.table import Table
from priorfolio.files.assets import load_assets, load_by_asset
from priorfolio.files.covariance import load_covariance
from priorfolio.files.delimited import decoded
from priorfolio.files.holdings import Holdings, load_holdings
from priorfolio.files.market import load_caps, load_fx, load_prices, load_rates, load_returns
from priorfolio.files.options import ReadOptions
from priorfolio.files.views import load_views
from priorfolio.pipeline.factor_data import vendor_model
from priorfolio.pipeline.inputs import Inputs, only_source
from priorfolio.pipeline.result import Result, decide
from priorfolio.pipeline.settings import (
    DataSettings,
    MandateSettings,
    ModelSettings,
    Section,
    Settings,
    as_date,
    keyword_place,
    validated,
)
from priorfolio.views.ledger import Ledger

SETTINGS_FILE = "portfolio.toml"
_LOADERS: dict[str, Callable[[Path, ReadOptions], Table | Holdings]] = {
    "assets": load_assets,
    "prices": load_prices,
    "returns": load_returns,
    "covariance": load_covariance,
    "loadings": load_by_asset,
    "factor_covariance": load_covariance,
    "specific_risk": load_by_asset,
    "factor_returns": load_returns,
    "views": load_views,
    "caps": load_caps,
    "fx": load_fx,
    "holdings": load_holdings,
    "cash_rate": load_rates,
}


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
    loadings: File = None
    factor_covariance: File = None
    specific_risk: File = None
    factor_returns: File = None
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
    return FolderReader(folder).inputs()


class FolderReader:
    """Reads all that it can, so that the problems of every file are found at once."""

    def __init__(self, folder: Path) -> None:
        self.path, self.problems = settings_path(folder), Problems()
        text, document = _read_toml(self.path)
        self.place = partial(_place, self.path.name, text)
        self.paths, self.notices = [self.path], list[str]()
        self.tables: dict[str, Table] = {}
        self.settings = Settings()
        self.ledger: Ledger | None = None
        self.held_cash: dict[str, float] = {}

        values = _flattened(document, self.place, self.problems)
        rate = values.get("cash_rate")
        rate_is_file = isinstance(rate, dict) or bool(re.search(r"\.[A-Za-z]{2,}$", str(rate)))
        named = [key for key in _Files.model_fields if key != "cash_rate" or rate_is_file]
        entries = {key: values.pop(key) for key in named if key in values}
        with self.problems.gather():
            self.settings = validated(Settings, values, self.place)
        with self.problems.gather():
            self._read_files(validated(_Files, entries, self.place))

    def _read_files(self, files: _Files) -> None:
        for key in _LOADERS:
            if entry := getattr(files, key):
                spelling = {
                    k: getattr(entry, k) or getattr(files, k) for k in _Spelling.model_fields
                }
                with self.problems.gather():
                    self._read(key, entry.file, ReadOptions(sheet=entry.sheet, **spelling))
        with self.problems.gather():
            self.kind = only_source(
                dict(files) | {"covariance": files.covariance or files.loadings}, self.path.name
            )
        for key, needed, present in (
            ("assets", True, files.assets),
            ("specific_risk", files.loadings, files.specific_risk),
            ("loadings", files.specific_risk or files.factor_covariance, files.loadings),
        ):
            if needed and not present:
                hint = f'Add {key} = "{key}.csv" under [data].'
                self.problems.add(InputError(f"{key} is missing.", place=self.path.name, hint=hint))
        if files.covariance and files.loadings:
            raise InputError(
                "covariance is given too.", place=self.place("loadings"), hint="Keep one."
            )

    def _read(self, key: str, name: str, options: ReadOptions) -> None:
        path = self.path.parent / name
        if not os.path.exists(path):  # noqa: PTH110  # unlike Path.exists, it takes any name
            hint = did_you_mean(path.name, [found.name for found in self.path.parent.glob("*")])
            raise InputError(f'there is no "{name}".', place=self.place(key), hint=hint)
        self.paths.append(path)
        table = _LOADERS[key](path, options)
        if isinstance(table, Holdings):
            self.held_cash, table = table.cash, table.table
        self.tables[key] = table
        self.notices += table.notices
        if key == "views":
            self.ledger = Ledger.of_table(table)

    def inputs(self) -> Inputs:
        self.problems.raise_any()
        tables = self.tables
        assumed = tables.get("covariance") or tables.get("loadings")
        covariance: Any = assumed and assumed.frame
        if "loadings" in tables:
            covariance = vendor_model(
                tables["loadings"], tables.get("factor_covariance"), tables["specific_risk"]
            )
        return Inputs(
            settings=self.settings,
            assets=tables["assets"],
            kind=self.kind,
            history=tables.get("prices") or tables.get("returns"),
            covariance=covariance,
            covariance_source=assumed.source if assumed else "",
            factor_returns=tables.get("factor_returns"),
            caps=tables.get("caps"),
            fx=tables.get("fx"),
            cash_rates=tables.get("cash_rate"),
            holdings=tables.get("holdings"),
            holdings_cash=self.held_cash,
            views=self.ledger,
            place=self.place,
            paths=tuple(self.paths),
            notices=tuple(self.notices),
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


def _place(name: str, text: str, wanted: str) -> str:
    """The line of a key, a section or a limit."""
    key = re.escape(wanted[:200])
    found = re.search(rf"""^[ \t]*\[?{key}[ \t]*[=\].]|^[^#\n]*?["']{key}["']""", text, re.M)
    if found is None:
        return f"{name}, {keyword_place(wanted)}"
    line = text.count("\n", 0, found.start()) + 1
    return f"{name}, line {line}" + (f", {wanted}" if wanted.isidentifier() else "")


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
