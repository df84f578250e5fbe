"""Large files take a quicker route, which must agree with the careful one."""

import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import priorfolio as pf
from priorfolio.files import delimited, views
from priorfolio.files.covariance import load_covariance
from priorfolio.files.market import load_prices

DAYS = pd.bdate_range("2020-01-01", periods=60)
WIDE = ["Date,A,B,C", *(f"{day:%Y-%m-%d},{n}.5,1{n:03}.25,{n + 7}" for n, day in enumerate(DAYS))]
GERMAN = ["Datum;A;B", *(f"{day:%d.%m.%Y};{n},5;1.{n:03}" for n, day in enumerate(DAYS))]
LONG = [
    "date,ticker,close",
    *(f"{day:%Y%m%d},{name},{n}.5" for n, day in enumerate(DAYS) for name in ("NA", "0700")),
]


def edited(lines, line):
    return [*lines[:50], line, *lines[51:]]


FILES = {
    "wide": WIDE,
    "german": GERMAN,
    "long": LONG,
    "long, spelled dates": [LONG[0], *(f"{row[:4]}-{row[4:6]}-{row[6:]}" for row in LONG[1:])],
    "long, numeric names": [line.replace("NA", "0005") for line in LONG],
    "preamble and footer": [
        '"Title',
        'in two lines"',
        "",
        *WIDE,
        "",
        "Source: a, b",
        "Total,1,2,3",
    ],
    "long footer": [*WIDE, "one, two, three, four, five"],
    "second table": [*WIDE, "", "Volumes", *WIDE],
    "windows": [line + "\r" for line in WIDE],
    "trailing separator": [line + "," for line in WIDE],
    "late markers": edited(WIDE, "2020-03-10,n.a.,#N/A N/A,"),
    "late signs": edited(WIDE, '2020-03-10,$5.5,"1,200.5",3'),
    "late accent": [*WIDE, "Société Générale"],
    "blank line": edited(WIDE, ""),
    "typo": edited(WIDE, "2020-03-10,5.5x,1,3"),
    "infinity": edited(WIDE, "2020-03-10,inf,1,3"),
    "null byte": edited(WIDE, "2020-03-10,$5.5\0,1,3"),
    "short row": edited(WIDE, "2020-03-10,5.5,1"),
    "long row": edited(WIDE, "2020-03-10,5.5,1,200,3"),
    "no date": edited(WIDE, ",5.5,1,3"),
    "unclosed quote": edited(WIDE, '2020-03-10,"5.5,1,3'),
    "stray point": edited(GERMAN, "10.03.2020;1.5;1.200"),
    "grouped zero": edited(GERMAN, "10.03.2020;0.123;1.200"),
    "late evidence": ["Date;A", *(f"{day:%Y-%m-%d};1.200" for day in DAYS), "2021-01-01;999,5"],
    "flags": [WIDE[0] + ",Checked", *(line + ",True" for line in WIDE[1:])],
    "no name": edited(LONG, "20200204,,1"),
}


def outcome(path):
    try:
        table = load_prices(path)
    except pf.InputError as error:
        return str(error)
    return table.frame.to_csv(), table.lines, table.currency_signs


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_both_routes_agree(saved, monkeypatch, name, pack):
    path = saved(pack("\n".join(FILES[name]).encode("cp1252")))
    careful = outcome(path)
    monkeypatch.setattr(delimited, "_OPENING_BYTES", 100)
    assert outcome(path) == careful


@pytest.mark.parametrize("name", ["wide", "german", "long", "preamble and footer", "late markers"])
def test_ordinary_files_stay_on_the_quick_route(saved, monkeypatch, name):
    monkeypatch.setattr(delimited, "_OPENING_BYTES", 100)
    monkeypatch.setattr(delimited._LargeText, "whole", lambda _: pytest.fail("read row by row"))
    assert len(load_prices(saved("\n".join(FILES[name]))).frame) == len(DAYS)


def test_a_large_covariance(tmp_path):
    root = np.random.default_rng(0).normal(size=(120, 120))
    names = [f"{number:04}" for number in range(120)]
    matrix = pd.DataFrame(root @ root.T / 1000, names, names)
    matrix.to_csv(tmp_path / "covariance.csv")
    pd.testing.assert_frame_equal(load_covariance(tmp_path / "covariance.csv").frame, matrix)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_too_many_cells_are_refused_before_loading(saved, monkeypatch, pack):
    monkeypatch.setattr(delimited, "_OPENING_BYTES", 100)
    monkeypatch.setattr(delimited, "FILE_CELLS", replace(delimited.FILE_CELLS, most=200))
    monkeypatch.setattr(pd, "read_csv", lambda *_, **__: pytest.fail("loaded"))
    with pytest.raises(pf.InputError, match="limit of 200 cells"):
        load_prices(saved(pack("\n".join(WIDE).encode())))


def test_too_many_views_are_refused_before_loading(saved, monkeypatch):
    monkeypatch.setattr(views, "decoded", lambda *_: pytest.fail("loaded"))
    with pytest.raises(pf.InputError, match="limit of 1,000,000 rows"):
        views.load_views(saved("view\n" + "A > B\n" * 1_100_000))
