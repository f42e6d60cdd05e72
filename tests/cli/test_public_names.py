"""Commands call public names only, so that Python can do all that they do."""

import ast
import sys

import pytest
from support import ROOT

import seqdice as sd
from seqdice.cli import COMMANDS

FOLDER = ROOT / "src/seqdice/cli/commands"


def private_uses(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        else:
            modules = [node.module] if isinstance(node, ast.ImportFrom) else []
        for module in modules:
            is_standard = module.split(".")[0] in sys.stdlib_module_names
            is_package = module == "seqdice" and isinstance(node, ast.Import)
            if not (is_standard or is_package or module in ("numpy", "seqdice.cli")):
                yield module
        if isinstance(node, ast.Attribute):
            of_package = isinstance(node.value, ast.Name) and node.value.id == "sd"
            if node.attr.startswith("_") or (of_package and node.attr not in dir(sd)):
                yield node.attr


@pytest.mark.parametrize("command", [*COMMANDS, "../counts_output"])
def test_a_command_uses_only_public_names(command):
    assert list(private_uses((FOLDER / f"{command}.py").read_text())) == []


@pytest.mark.parametrize(
    "code",
    ["from seqdice.words import Words", "from seqdice import words", "model._of", "sd.io.text"],
)
def test_the_check_finds_a_private_use(code):
    assert len(list(private_uses(code))) == 1


def test_every_module_is_a_command():
    assert {path.stem for path in FOLDER.glob("*.py")} == {"__init__", *COMMANDS}
