"""Write api.md from the signatures and docstrings: python docs/write_api.py"""

import inspect
from functools import cached_property
from pathlib import Path

import seqdice as sd

HEAD = """# API reference

`import seqdice as sd`. Each entry has the first paragraph of its docstring; `help()` has the rest.
The [shared options](sequences.md#shared-options) mean the same everywhere, and
`seqdice COMMAND --help` describes each command.
"""


def summary(item):
    return " ".join((item.__doc__ or "").strip().split("\n\n")[0].split())


def call(name, function):
    signature = inspect.signature(function)
    kept = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"`{name}{inspect.Signature(kept)}`"


def entries(name, item):
    if not inspect.isclass(item):
        yield f"\n## {name}\n\n{call(name, item)}\n\n{summary(item)}"
        return
    made_by_users = "__init__" in vars(item) and "__dataclass_fields__" not in vars(item)
    yield (
        f"\n## {name}\n\n"
        + f"{call(name, item.__init__)}\n\n" * made_by_users
        + summary(item)
        + "\n"
    )
    for key, member in vars(item).items():
        if key.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield f"- `{key}` {summary(member)}".strip()
        elif inspect.isroutine(own := getattr(item, key)):
            label = f"{name}.{key}" if isinstance(member, classmethod) else key
            yield f"- {call(label, own)} {summary(own)}".strip()


def reference():
    items = {name: getattr(sd, name) for name in sorted(dir(sd), key=str.lower) if name[0] != "_"}
    for module in ("features", "plot"):
        own = items.pop(module)
        items |= {f"{module}.{name}": getattr(own, name) for name in own.__all__}
    lines = [line for name, item in items.items() for line in entries(name, item)]
    return "\n".join([HEAD, *lines, ""]).replace("\n\n\n", "\n\n")


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference())
