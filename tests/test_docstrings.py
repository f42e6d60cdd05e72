"""Every public name has a numpydoc docstring that agrees with its signature."""

import dataclasses
import inspect
import re
import runpy

import pytest
from support import ROOT

API = runpy.run_path(ROOT / "docs/write_api.py")
PUBLIC = API["public_names"]()
CLASSES = {name: item for name, item in PUBLIC.items() if inspect.isclass(item)}
MEMBERS = {
    f"{name}.{key}": member
    for name, item in CLASSES.items()
    for key, member in API["public_members"](item).items()
}
CALLABLES = {
    name: item
    for name, item in (PUBLIC | MEMBERS).items()
    if inspect.isfunction(item) or inspect.ismethod(item)
}


def sections(item):
    """The text under each heading of the item's own docstring."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-+\n", inspect.cleandoc(item.__doc__), flags=re.M)
    return {"Summary": summary.strip()} | dict(zip(rest[::2], rest[1::2], strict=True))


def described(section):
    """The names that a section lists, in order. Each entry must have a description under it."""
    entries = re.findall(r"^(\S.*)\n?( +\S)?", section, flags=re.M)
    assert [line for line, description in entries if not description] == []
    return [name.strip("* ") for line, _ in entries for name in line.split(" : ")[0].split(",")]


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("name", PUBLIC | MEMBERS)
def test_there_is_a_summary(name):
    item = (PUBLIC | MEMBERS)[name]
    assert item.__doc__
    assert sections(item)["Summary"]


@pytest.mark.parametrize("name", CALLABLES)
def test_a_function_describes_its_parameters_and_result(name):
    function = CALLABLES[name]
    found = sections(function)
    assert described(found.get("Parameters", "")) == parameters(function)
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert found.get("Returns") or found.get("Yields")


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_describes_its_parameters_and_attributes(name):
    kind = CLASSES[name]
    found = sections(kind)
    given, attributes = (described(found.get(key, "")) for key in ("Parameters", "Attributes"))
    assert given == (parameters(kind.__init__) if API["is_made_by_users"](kind) else [])

    fields = set(getattr(kind, "_fields", ()))
    if dataclasses.is_dataclass(kind):
        fields |= {field.name for field in dataclasses.fields(kind)}
    elif inspect.isfunction(kind.__init__) and API["is_ours"](kind.__init__):
        fields |= set(re.findall(r"self\.(\w+)(?:: [^=]+)? = ", inspect.getsource(kind.__init__)))
    public = {field for field in fields if not field.startswith("_")}
    assert public <= {*given, *attributes}
