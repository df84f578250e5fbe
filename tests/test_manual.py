import re
from pathlib import Path

import pytest

from priorfolio.cli.app import main

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["init", "fund"])
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    names = {}

    exec("\n".join(blocks), names)

    assert names["result"].weights.sum() == pytest.approx(1)
