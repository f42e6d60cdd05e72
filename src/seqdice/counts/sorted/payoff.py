"""Pausing a step that has not paid."""

_PAYING_FRACTION = 0.85
_SHORTEST_PAUSE, _LONGEST_PAUSE = 16, 64  # chances that are let go between tries


class Payoff:
    """Whether an optional step pays, such as bringing equal items together.

    After it has not, it is skipped for a while. That pause doubles while the tries go on failing.
    Threads may lose each other's updates, which costs time at most.
    """

    def __init__(self) -> None:
        self._pause = 0
        self._left_to_skip = 0

    def is_worth_trying(self) -> bool:
        self._left_to_skip -= 1
        return self._left_to_skip < 0

    def record(self, before: float, after: float) -> bool:
        """A try brought some cost, such as a number of items, from `before` to `after`.

        Return whether that paid.
        """
        has_paid = after < _PAYING_FRACTION * before
        self._pause = 0 if has_paid else min(2 * self._pause or _SHORTEST_PAUSE, _LONGEST_PAUSE)
        self._left_to_skip = self._pause
        return has_paid
