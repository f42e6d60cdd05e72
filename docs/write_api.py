"""Write api.md from the signatures and docstrings: python docs/write_api.py"""

import inspect
import typing
from functools import cached_property
from pathlib import Path

import seqdice as sd

HEAD = """# API reference

`import seqdice as sd`. Each entry has the first paragraph of its docstring; `help()` has the rest,
with every parameter. The [shared options](sequences.md#shared-options) mean the same everywhere,
and `seqdice COMMAND --help` describes each command.
"""

# A name belongs to the first topic that has the start of its module's name.
TOPICS = {
    "Sequences": ("alphabet", "io.sequences"),
    "Counting": ("counts",),
    "Markov models": ("markov",),
    "Stationary states": ("chains",),
    "Dice and priors": ("dice",),
    "Alignments and motifs": ("motifs",),
    "Boltzmann-Gibbs models": ("gibbs",),
    "Hidden variables": ("hidden", "numerics.em"),
    "Least squares": ("linear", "features"),
    "Plots": ("plot",),
    "Tables, archives and errors": ("",),
}


def is_ours(item):
    return getattr(item, "__module__", "").startswith("seqdice.")


def public_members(kind):
    """The methods and properties of a class, with those of its bases that have no entry."""
    members = {}
    for base in filter(is_ours, kind.__mro__):
        if base is not kind and hasattr(sd, base.__name__):
            break
        for name, member in vars(base).items():
            if isinstance(member, property | cached_property):
                members.setdefault(name, member)
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                members.setdefault(name, getattr(kind, name))
    if kind is sd.Sequences:  # its other members are for the models, as its docstring says
        return {name: members[name] for name in ("alphabet", "held")}
    return {name: member for name, member in members.items() if not name.startswith("_")}


def returned_classes(item):
    """Those of our classes that a function or property gives, or that a class's members do."""
    if inspect.isclass(item):
        hints = [hint for name, hint in inspect.get_annotations(item).items() if name[0] != "_"]
        for member in public_members(item).values():
            hints += returned_classes(member)
    else:
        function = getattr(item, "fget", None) or getattr(item, "func", item)
        hints = [function.__annotations__.get("return")]
    for hint in hints:  # which grows, to take in the parts of a union or a container
        hints += typing.get_args(hint)
    return [hint for hint in hints if inspect.isclass(hint) and is_ours(hint)]


def public_names():
    """The functions and classes of the package, and then the classes that only come as results."""
    items = {name: getattr(sd, name) for name in sorted(dir(sd), key=str.lower) if name[0] != "_"}
    for name in ("features", "plot"):
        module = items.pop(name)
        items |= {f"{name}.{key}": getattr(module, key) for key in module.__all__}
    unvisited = list(items.values())
    while unvisited:
        for kind in returned_classes(unvisited.pop(0)):
            if kind not in items.values():
                items[kind.__name__] = kind
                unvisited.append(kind)
    return items


def is_made_by_users(kind):
    """Other classes come from a function, and their constructors are private."""
    return "\nParameters\n" in inspect.cleandoc(kind.__doc__)


def summary(item):
    return " ".join((item.__doc__ or "").strip().split("\n\n")[0].split())


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def entry(name, item):
    """Its paragraphs."""
    yield f"### {name}"
    if not inspect.isclass(item):
        yield from (call(name, item), summary(item))
        return
    if is_made_by_users(item):
        yield call(name, item.__init__)
    yield summary(item)
    lines = []
    for key, member in public_members(item).items():
        label = f"{name}.{key}" if inspect.ismethod(member) else key  # a class method
        lines.append(
            f"- {call(label, member) if callable(member) else f'`{key}`'} {summary(member)}"
        )
    if lines:
        yield "\n".join(lines)


def reference():
    paragraphs = {topic: [f"## {topic}"] for topic in TOPICS}
    for name, item in public_names().items():
        module = item.__module__.removeprefix("seqdice.")
        topic = next(topic for topic, starts in TOPICS.items() if module.startswith(starts))
        paragraphs[topic] += entry(name, item)
    contents = [
        f"- [{topic}](#{topic.lower().replace(',', '').replace(' ', '-')})" for topic in TOPICS
    ]
    body = [paragraph for some in paragraphs.values() for paragraph in some]
    return "\n\n".join([HEAD.rstrip(), "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference())
