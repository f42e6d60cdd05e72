"""F tests: between nested fits, and of lack of fit against pure error."""

import math
from dataclasses import dataclass
from typing import Self

from scipy.special import fdtrc, fdtri

from seqdice.linear.replicates import Replicates


@dataclass(frozen=True)
class FTest:
    """The ratio of two variances. Where there is no test, `reason` says why and the rest is NaN."""

    f: float
    df: tuple[int, int]
    p: float
    critical: float
    level: float
    variances: tuple[float, float]
    reason: str | None

    @classmethod
    def of(
        cls, squares: tuple[float, float], df: tuple[int, int], level: float, reason: str | None
    ) -> Self:
        above, below = (s / d if d > 0 else math.nan for s, d in zip(squares, df, strict=True))
        if reason:
            return cls(math.nan, df, math.nan, math.nan, level, (above, below), reason)
        f = above / below
        return cls(
            f, df, float(fdtrc(*df, f)), float(fdtri(*df, level)), level, (above, below), None
        )

    @property
    def significant(self) -> bool | None:
        """Whether F exceeds its critical value; None if there is no test."""
        return None if self.reason else self.f > self.critical

    def __str__(self) -> str:
        if self.reason:
            return f"no test, since {self.reason}"
        return (
            f"F = {self.f:.6g} on {self.df[0]:,} and {self.df[1]:,} df, p = {self.p:.4g} "
            f"(critical value {self.critical:.4g} at {100 * self.level:g}%)"
        )


class LackOfFit(FTest):
    """`variances` are those of lack of fit and of pure error."""

    @property
    def verdict(self) -> str:
        if self.reason:
            return super().__str__()
        return "significant lack of fit" if self.significant else "no significant lack of fit"

    def __str__(self) -> str:
        if self.reason:
            return self.verdict
        caveat = "" if self.significant else ", which does not prove the model"
        return (
            f"{self.verdict}{caveat}\n  {super().__str__()}\n  variance from lack of fit "
            f"{self.variances[0]:.6g}, from pure error {self.variances[1]:.6g}"
        )


def nested_test(gain: float, rss: float, df: tuple[int, int], level: float) -> FTest:
    """Whether df[0] more terms, which lower the residual squares by `gain`, are needed."""
    reason = None
    if df[0] == 0:
        reason = "the model adds no term"
    elif df[1] == 0:
        reason = "there are no residual degrees of freedom"
    elif rss == 0:
        reason = "the fit is exact"
    return FTest.of((gain, rss), df, level, reason)


def lack_of_fit_test(
    replicates: Replicates, rss: float, n: int, rank: int, level: float
) -> LackOfFit:
    """With G distinct inputs, RSS = lack of fit on G − rank df + pure error on n − G."""
    merged = replicates.merged()
    groups, pure_error = merged.at_least, merged.squares
    reason = None
    if groups == n:
        reason = "no input is repeated"
    elif groups <= rank:
        reason = "the model has a term for every distinct input"
    elif pure_error == 0:
        reason = "the replicates are identical, so the pure error is zero"
    squares = max(0.0, rss - pure_error), pure_error
    return LackOfFit.of(squares, (groups - rank, n - groups), level, reason)
