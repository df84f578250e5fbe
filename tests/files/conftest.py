import pandas as pd
import pytest
from openpyxl import Workbook


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and give its path."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Write a workbook with one sheet of rows for each keyword."""

    def save(**sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            page = book.create_sheet(title)
            for row in rows:
                page.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture(scope="session")
def clean(samples):
    return pd.read_csv(samples / "clean.csv", index_col=0, parse_dates=True)


@pytest.fixture(scope="session")
def clean_returns(samples):
    return pd.read_csv(samples / "clean_returns.csv", index_col=0, parse_dates=True)
