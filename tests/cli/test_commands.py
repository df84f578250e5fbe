import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.cli.app import main


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def fund(tmp_path, command):
    assert command("init", tmp_path / "fund")[0] == 0
    return tmp_path / "fund"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def folder_with(tmp_path, samples, data, more=""):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    assets = "" if "assets" in data else 'assets = "caps.csv"'
    (tmp_path / "portfolio.toml").write_text(f"[data]\n{assets}\n{data}\n{more}")
    return tmp_path


def test_run_writes_what_python_returns(fund, command):
    status, printed, errors = command("run", fund, "--json")

    document, result = json.loads(printed), pf.run(fund)
    assert (status, errors) == (0, "")
    assert printed == (fund / "out" / "result.json").read_text()
    assert (document["format"], document["as_of"]) == (1, "2026-12-31")
    assets = pd.DataFrame(document["assets"]).T
    assert assets["weight"].tolist() == result.weights.tolist()
    assert_allclose(pd.read_csv(fund / "out" / "weights.csv", index_col=0), assets, atol=1e-15)
    assert_allclose(
        pd.DataFrame(document["attribution"]).sum(axis=1),
        assets["weight"] - assets["current"],
        atol=1e-8,
    )
    trades = pd.read_csv(fund / "out" / "trades.csv")
    assert trades.to_dict("records") == document["trades"]
    spent = trades["shares"] @ trades["price"] + trades["cost"].sum()
    assert 0 <= document["cash_after"] == pytest.approx(60_000 - spent, abs=0.01)


def test_the_summary(fund, command, tmp_path):
    status, printed, _ = command("run", fund, "--as-of", "2026-12-10", "--out", tmp_path / "there")

    assert status == 0
    assert "as of 2026-12-10" in printed
    assert "Gold returns 6% a year in total" in printed
    assert "Credit desk" not in printed
    assert (tmp_path / "there" / "trades.csv").exists()
    assert not (fund / "out").exists()


def test_the_second_example_is_he_and_littermans_table_5(tmp_path, command):
    command("init", tmp_path, "--example", "he-litterman")

    published = [0.015, 0.419, -0.034, 0.336, 0.11, -0.082, 0.188]
    assert_allclose(pf.run(tmp_path).weights, published, atol=5e-4)
    assert command("run", tmp_path)[0] == 0


def test_frontier(fund, command):
    status, printed, _ = command("frontier", fund)

    table = pd.read_csv(fund / "out" / "frontier.csv")
    assert status == 0
    assert 'leaves out "tracking error' in printed
    assert (table[["expected_return", "volatility"]].diff().iloc[1:] > 0).all(axis=None)
    assert_allclose(table.iloc[:, 2:].sum(axis=1), 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "views.csv",
            "Gold returns",
            "Glod returns",
            'views.csv, line 2: no asset or group is called "Glod"',
        ),
        ("views.csv", "returns 6%", "returns 12", "views.csv, line 2: 12 would mean 1,200%"),
        ("views.csv", "confidence", "confidense", "confidense"),
        (
            "assets.csv",
            "Japan,5%",
            "Japan,",
            "assets.csv, line 5: the benchmark weight is blank for Japan",
        ),
        (
            "assets.csv",
            "Japan",
            "Jappan",
            'line 5: synthetic_prices.csv has nothing for Jappan.\nDid you mean "Japan"',
        ),
        (
            "portfolio.toml",
            "window",
            "windw",
            'line 12, windw: there is no setting "windw".\nDid you mean "window"?',
        ),
        ("portfolio.toml", "window", "cost", "Move it under [mandate]"),
        ("portfolio.toml", "[model]", "[modle]", 'Did you mean "model"'),
        ("portfolio.toml", '"3.5%"', "3.5", "line 10, cash_rate: 3.5 would mean 350%"),
        ("portfolio.toml", '"3.5%"', "3.5%", "line 10"),
        ("portfolio.toml", "Real Assets <=", "Real Asets <=", "portfolio.toml, line 22: no asset"),
        ("portfolio.toml", "Real Assets <= 12%", "Real Assets >= 60%", "no portfolio can meet"),
        ("portfolio.toml", "prices = ", "returns = ", "looks like prices"),
        ("portfolio.toml", '"views.csv"', '"view.csv"', 'Did you mean "views.csv"'),
    ],
)
def test_bad_input_exits_with_2_and_keeps_earlier_results(fund, command, file, old, new, message):
    command("run", fund)
    before = {path.name: path.read_bytes() for path in (fund / "out").iterdir()}
    edit(fund / file, old, new)

    status, printed, errors = command("run", fund)

    assert (status, printed) == (2, "")
    assert message in errors
    assert "Traceback" not in errors
    assert before == {path.name: path.read_bytes() for path in (fund / "out").iterdir()}


def test_bad_usage_exits_with_2(fund, command, tmp_path):
    assert command("run", tmp_path / "nowhere")[0] == 2
    assert command("run", fund, "--nonsense")[0] == 2
    assert command("run", fund, "--as-of", "soon")[0] == 2
    assert command("run", fund, "--out", fund / "assets.csv")[0] == 2
    assert command("init", fund)[0] == 2


def test_an_output_never_replaces_an_input(fund, command):
    (fund / "assets.csv").rename(fund / "weights.csv")
    edit(fund / "portfolio.toml", "assets.csv", "weights.csv")

    status, _, errors = command("run", fund, "--out", fund)

    assert status == 2
    assert "would replace an input" in errors


def test_names_stay_text(fund, command):
    for file in ("assets.csv", "synthetic_prices.csv"):
        edit(fund / file, "Commodities", "=1+1")
    edit(fund / "views.csv", "Macro desk", "[bold]x\x1b[2J")

    status, printed, _ = command("run", fund)

    assert status == 0
    assert "[bold]x" in printed
    assert "\x1b" not in printed
    assert "\n'=1+1," in (fund / "out" / "weights.csv").read_text()


def test_check_shows_every_problem_at_once(fund, command):
    assert "No problems found" in command("check", fund)[1]
    edit(fund / "views.csv", "Gold returns", "Glod returns")
    edit(fund / "portfolio.toml", "duration", "durration")
    edit(fund / "synthetic_prices.csv", "2026-12-31,512.4", "2026-12-31,0")

    status, printed, errors = command("check", fund)

    assert status == 2
    assert "assets.csv: assets, 12 rows" in printed
    assert all(word in errors for word in ("Glod", "durration", "2026-12-31"))
    assert not (fund / "out").exists()


def test_help_loads_neither_pandas_nor_scipy():
    script = "import sys, priorfolio.cli.app as a; a.main(['--help']); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout

    assert "frontier" in loaded
    assert not {"pandas", "scipy"} & set(loaded.split())


@pytest.mark.parametrize(
    "data",
    [
        *(f'prices = "{name}.csv"' for name in ("excel_de", "descending", "dup_rows", "fred")),
        'prices = "single"',
        'returns = "clean_returns.csv"',
        'returns = "returns_percent.csv"\npercent = true',
    ],
)
def test_the_same_data_saved_another_way(tmp_path, samples, data):
    clean = pf.run(folder_with(tmp_path, samples, 'prices = "clean.csv"'))

    result = pf.run(folder_with(tmp_path, samples, data))

    assert result.weights.to_dict() == pytest.approx(
        {"ALFA": 0.6, "BRVO": 0.25, "CHRL": 0.1, "DLTA": 0.05}
    )
    assert_allclose(result.covariance, clean.covariance, atol=1e-9)


def test_a_covariance_file_and_bloomberg_names_are_matched_by_name(tmp_path, samples):
    clean = pf.run(
        folder_with(tmp_path, samples, 'prices = "clean.csv"', '[model]\nrisk = "sample"')
    )

    assumed = pf.run(folder_with(tmp_path, samples, 'covariance = "cov_reordered.csv"'))
    bloomberg = pf.run(folder_with(tmp_path, samples, 'prices = "bloomberg.csv"'))

    assert_allclose(assumed.covariance, clean.covariance, atol=1e-9)
    assert bloomberg.covariance.loc["ALFA", "ALFA"] == pytest.approx(
        clean.covariance.loc["ALFA", "ALFA"]
    )


def test_bad_caps_name_every_fault(tmp_path, samples):
    with pytest.raises(pf.InputError) as raised:
        pf.run(folder_with(tmp_path, samples, 'prices = "clean.csv"\nassets = "caps_bad.csv"'))

    assert "blank for BRVO" in str(raised.value)
    assert 'Did you mean "CHRL" for "CHLR"' in str(raised.value)


@pytest.mark.parametrize("broker", ["fidelity", "schwab"])
def test_a_brokers_export(tmp_path, samples, broker):
    folder = folder_with(
        tmp_path, samples, f'prices = "clean.csv"\nholdings = "holdings_{broker}.csv"'
    )

    result = pf.run(folder)

    assert result.current["ALFA"] == pytest.approx(150 * 90.35 / 20_863.415)
    assert result.cash_after == pytest.approx(2500 - result.trades["value"].sum(), abs=0.01)
    edit(folder / "caps.csv", "DLTA,$100B", "")
    with pytest.raises(pf.InputError, match="held, but not in caps.csv: DLTA"):
        pf.run(folder)


def test_currencies_and_dated_files(tmp_path, samples):
    prices = pd.read_csv(samples / "clean.csv", index_col=0)
    rate = pd.Series(
        np.linspace(1.1, 1.3, len(prices)) + 0.02 * np.sin(np.arange(len(prices))), prices.index
    )
    folder = folder_with(tmp_path, samples, "")
    prices.assign(BRVO=100 * prices["BRVO"] / rate).to_csv(folder / "local.csv")
    rate.rename("GBPUSD").to_csv(folder / "cable.csv")
    (prices.assign(BRVO=prices["BRVO"] / rate) * 1e9).to_csv(folder / "dated_caps.csv")
    (folder / "cash.csv").write_text("date,rate\n2023-11-30,5%\n2023-12-31,4%\n")
    (folder / "mine.csv").write_text("view,confidence\nALFA returns 9%,100%\n")
    (folder / "list.csv").write_text("asset,currency\nALFA,USD\nBRVO,GBp\nCHRL,USD\nDLTA,USD\n")
    data = 'prices = "local.csv"\nassets = "list.csv"\ncaps = "dated_caps.csv"\nviews = "mine.csv"'
    rest = '[model]\ncash_rate = "cash.csv"\ncash_rate_percent = true\n[mandate]\ncash = 1e6'

    with pytest.raises(pf.InputError, match="several currencies"):
        pf.run(folder_with(tmp_path, samples, data, rest))
    result = pf.run(
        folder_with(tmp_path, samples, f'{data}\nfx = "cable.csv"\nbase_currency = "USD"', rest)
    )

    last = prices.iloc[-1]
    assert_allclose(result.benchmark, last / last.sum())
    assert_allclose(result.covariance, pf.allocate(prices=prices, benchmark=last).covariance)
    assert result.posterior["ALFA"] == pytest.approx(0.05)
    assert_allclose(result.trades["price"], last[result.trades["asset"]])


def test_a_vendors_factor_model(tmp_path, samples):
    (tmp_path / "b.csv").write_text(
        "asset,Market,Value\nALFA,1,1\nBRVO,1,-1\nCHRL,1.2,0\nDLTA,0.8,0\nECHO,1,0\n"
    )
    (tmp_path / "f.csv").write_text(",Value,Market\nValue,0.01,0\nMarket,0,0.04\n")
    (tmp_path / "d.csv").write_text(
        "asset,specific_risk\nALFA,20%\nBRVO,20%\nCHRL,30%\nDLTA,10%\nECHO,9%\n"
    )
    (tmp_path / "mine.csv").write_text("view,confidence\nValue returns 3%,100%\n")
    data = 'loadings = "b.csv"\nfactor_covariance = "f.csv"\n'
    data += 'specific_risk = "d.csv"\nviews = "mine.csv"'

    result = pf.run(folder_with(tmp_path, samples, data))

    assert result.covariance.to_frame().loc["ALFA", "ALFA"] == pytest.approx(0.04 + 0.01 + 0.04)
    assert result.views["posterior"].iloc[0] == pytest.approx(0.03)
