"""The examples in docstrings and in the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import runpy

import pytest
from support import ROOT

import seqdice as sd

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [
    page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in page.read_text()
]


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(sd.__path__, "seqdice.")]
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=FLAGS)
        for name in names
        if "._" not in name
    ]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    (tmp_path / "bench_data").symlink_to(ROOT / "bench_data")
    monkeypatch.chdir(tmp_path)
    text = page.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


def test_every_public_name_loads():
    assert all(getattr(sd, name).__doc__ for name in sd.__all__)


def test_the_api_reference_is_current():
    written = runpy.run_path(ROOT / "docs/write_api.py")["reference"]()
    assert (ROOT / "docs/api.md").read_text() == written, "run python docs/write_api.py"
