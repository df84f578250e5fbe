"""The folders that `priorfolio init` writes."""

from importlib.resources import files

from priorfolio.examples.synthetic import fund_prices


def example_files(name: str) -> dict[str, str]:
    """The text of each file, by its name."""
    stored = sorted((files(__name__) / name).iterdir(), key=lambda entry: entry.name)
    texts = {entry.name: entry.read_text(encoding="utf-8") for entry in stored}
    if name == "fund":
        texts["synthetic_prices.csv"] = fund_prices().to_csv(lineterminator="\n")
    return texts
