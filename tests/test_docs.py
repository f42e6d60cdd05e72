"""The examples in docstrings and in the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex

import pytest
from support import ROOT

import seqdice as sd
from bench_data.examples import write_examples

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [
    page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in page.read_text()
]


def failed_examples(page):
    text = page.read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    return doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed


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
    assert failed_examples(page) == 0


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda page: page.name)
def test_guides(page, cli, tmp_path, monkeypatch):
    (tmp_path / "bench_data").symlink_to(ROOT / "bench_data")
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path / "examples")
    commands = re.findall(r"^\$ seqdice (.*)\n((?:(?![$`]).*\n)*)", page.read_text(), re.MULTILINE)
    assert commands
    for command, shown in commands:
        done = cli(*shlex.split(command))
        printed = done.stderr + done.stdout
        assert done.returncode == 0
        assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed
    assert (tmp_path / f"{page.stem}.png").exists()
    assert failed_examples(page) == 0


def test_every_public_name_loads():
    assert all(getattr(sd, name).__doc__ for name in sd.__all__)


def test_the_api_reference_is_current():
    written = runpy.run_path(ROOT / "docs/write_api.py")["reference"]()
    assert (ROOT / "docs/api.md").read_text() == written, "run python docs/write_api.py"
