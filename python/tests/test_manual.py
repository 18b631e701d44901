"""Runs each page's examples in order: a block with a title is written as that file, and an `sh` block is run."""

import json
import os
import re
from pathlib import Path

import pytest
from support import REPOSITORY, TOOLS_PYTHON


@pytest.mark.parametrize("page", ["python", "python-functions", "hydra"])
def test_the_examples_work(user, page):
    with_hydra = {**user.config, "prolog": f"export PATH={Path(TOOLS_PYTHON).parent}:$PATH"}
    Path(os.environ["SORTIE_CONFIG"]).write_text(json.dumps({"clusters": {"lab": with_hydra}}))
    text = (REPOSITORY / "docs" / f"{page}.md").read_text()
    blocks = re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', text, re.M | re.S)
    assert any(language == "sh" for language, _, _ in blocks)
    for language, title, content in blocks:
        if title:
            user.write({title: content})
        if language == "sh":
            user.run("bash", "-ec", content)
