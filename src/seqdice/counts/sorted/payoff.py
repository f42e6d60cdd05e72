"""Pausing a step that has not paid."""

_PAYING_FRACTION = 0.85
_SHORTEST_PAUSE, _LONGEST_PAUSE = 16, 64  # lots between tries


class Payoff:
    """Whether it pays to bring equal items together. After it has not, some lots go without.

    That pause doubles while the tries go on failing. Threads may lose each other's updates, which
    costs time at most.
    """

    def __init__(self) -> None:
        self._pause = 0
        self._lots_to_skip = 0

    def is_worth_trying(self) -> bool:
        self._lots_to_skip -= 1
        return self._lots_to_skip < 0

    def record(self, before: int, after: int) -> None:
        """A try turned so many items into so many."""
        if after < _PAYING_FRACTION * before:
            self._pause = 0
        else:
            self._pause = min(2 * self._pause or _SHORTEST_PAUSE, _LONGEST_PAUSE)
        self._lots_to_skip = self._pause
