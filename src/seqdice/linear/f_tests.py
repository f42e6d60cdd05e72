"""F tests: between nested fits, and of lack of fit against pure error."""

import math
from dataclasses import dataclass
from typing import Self

from scipy.special import fdtrc, fdtri

from seqdice.linear.covariance import Covariance
from seqdice.linear.estimator import Estimates
from seqdice.linear.replicates import Replicates


@dataclass(frozen=True)
class FTest:
    """An F test, which compares two estimates of a variance.

    Attributes
    ----------
    f : float
        The ratio of the two `variances`. It is NaN if there is no test, as are `p` and `critical`.
    df : tuple of two int
        The degrees of freedom of the numerator and of the denominator.
    p : float
        The probability of an F as large, if both estimate the same variance.
    critical : float
        The quantile of the F distribution at `level`.
    level : float
        One minus the size of the test, such as 0.95.
    variances : tuple of two float
        The numerator and the denominator, each a sum of squares over its degrees of freedom.
        With robust errors, they are Wald's F and 1.
    reason : str or None
        Why there is no test, if there is none.
    """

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
        """Make the test from two sums of squares.

        Parameters
        ----------
        squares : tuple of two float
            The sums of squares of the numerator and of the denominator.
        df : tuple of two int
            Their degrees of freedom.
        level : float
            One minus the size of the test.
        reason : str or None
            Why there is no test; None if there is one.

        Returns
        -------
        FTest
            Of the class on which this is called.
        """
        df_above, df_below = df
        above = squares[0] / df_above if df_above > 0 else math.nan
        below = squares[1] / df_below if df_below > 0 else math.nan
        f = math.nan if reason else above / below
        critical = math.nan if reason else float(fdtri(df_above, df_below, level))
        p = float(fdtrc(df_above, df_below, f))
        return cls(f, df, p, critical, level, (above, below), reason)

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
    """The F test of a fit's residuals against the scatter among rows with equal inputs.

    Attributes
    ----------
    f, p, critical, level, reason
        As for `FTest`.
    df : tuple of two int
        G − rank and n − G, for n rows with G distinct inputs.
    variances : tuple of two float
        The variance from lack of fit, and that from pure error.
    """

    @property
    def verdict(self) -> str:
        """Whether the lack of fit is significant, or why there is no test, in words."""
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
    """The test of df[0] more terms, which lower the residual squares by `gain` to `rss`."""
    reason = None
    if df[0] == 0:
        reason = "the model adds no term"
    elif df[1] == 0:
        reason = "there are no residual degrees of freedom"
    elif rss == 0:
        reason = "the fit is exact"
    return FTest.of((gain, rss), df, level, reason)


def wald_test(estimates: Estimates | None, covariance: Covariance, df: int, level: float) -> FTest:
    """The test that `df` estimates are all 0, under robust errors. None is too many to test."""
    f = math.nan if estimates is None else covariance.wald(estimates)
    reason = "robust errors cannot judge all these terms at once" if math.isnan(f) else None
    return FTest.of((f * df, covariance.df), (df, covariance.df), level, reason)


def lack_of_fit_test(
    replicates: Replicates, rss: float, n: int, rank: int, level: float
) -> LackOfFit:
    """Split the RSS into lack of fit on G − rank df and pure error on n − G, for G groups."""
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
