"""Models do not change once they are made, so what is computed from them cannot go stale."""

from typing import Any, NoReturn, Self

import numpy as np


class Immutable:
    """A public attribute is set once, and the arrays among the attributes are read-only."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and (name in vars(self) or hasattr(type(self), name)):
            self.__delattr__(name)  # which raises, with the message for any change
        self._amend(**{name: value})

    def __delattr__(self, name: str) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(f"A {kind} cannot be changed. Make a new one with another {name}.")

    def _amend(self, **attributes: Any) -> Self:
        """Set attributes regardless, to finish a model that nobody else has seen yet."""
        for value in attributes.values():
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, np.ndarray):
                    item.flags.writeable = False
        vars(self).update(attributes)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Freeze the arrays again, since they come out of a pickle writable."""
        self._amend(**state)
