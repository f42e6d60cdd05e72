"""A least-squares fit in words."""

from typing import TYPE_CHECKING

import numpy as np

from seqdice.linear.f_tests import LackOfFit
from seqdice.notes import printable
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.linear.fit import LinearFit


def summarise(fit: "LinearFit", level: float, heading: str, adequacy: LackOfFit | None) -> str:
    """The heading, a table of the coefficients, and then warnings and tests."""
    low, high = fit.conf_int(level).T
    interval = {f"{100 * level:g}% low": low, f"{100 * level:g}% high": high}
    columns = {"stderr": fit.stderr, "t": fit.tvalues, "p": fit.pvalues, **interval}
    table = Table(term=fit.terms, coef=fit.coef, **(columns if fit.rss and not fit.ridge else {}))

    lines = []
    if fit.aliased:
        names = printable(", ".join(fit.aliased))
        others = "other" if fit._statistic.levels else "earlier"  # a large factor goes first
        lines.append(f"Aliased with {others} terms, and left out: {names}")
    if fit.nearly_aliased:
        names = printable(", ".join(fit.nearly_aliased))
        warning = "Nearly collinear with earlier terms, so the coefficients are unstable"
        lines.append(f"{warning}: {names}")
    if fit.ridge:
        lines += [
            f"Ridge penalty {fit.ridge:.6g}, with {fit.effective_df:.4g} effective df. The "
            "estimates are biased, so there are no errors or tests.",
            f"Residual standard deviation: {fit.sigma:.6g}",
            f"R-squared of the fitted rows: {fit.r_squared:.6g}",
        ]
    elif not fit.df_resid:
        lines.append("No residual degrees of freedom: errors, tests and intervals are undefined.")
    elif not fit.rss:
        lines.append("The fit is exact to rounding: the errors are 0 and the tests are undefined.")
    else:
        kind = "" if fit.centred else " (uncentred, since the model has no constant)"
        if fit.errors != "classical":
            clusters = f", in {fit.clusters:,} clusters" if fit.clusters else ""
            lines.append(f"These errors, intervals and tests are robust: {fit.errors}{clusters}")
            if (np.isnan(fit.stderr) & ~np.isnan(fit.coef)).any():
                lines.append("Terms that fit a single cluster's mean can have no clustered error.")
        lines += [
            f"Residual standard deviation: {fit.sigma:.6g} on {fit.df_resid:,} df",
            f"R-squared{kind}: {fit.r_squared:.6g}, adjusted {fit.r_squared_adjusted:.6g}",
            f"All terms: {fit.overall_f(level)}",
            f"Log-likelihood {fit.log_likelihood:.8g}, AIC {fit.aic:.8g}, BIC {fit.bic:.8g}",
        ]
    if adequacy is not None:
        lines.append(f"Lack of fit: {adequacy}")
    if (worst := fit.influential) is not None and len(worst):
        described = "row {} (Cook's distance {:.3g}, studentized residual {:.3g})".format
        rows = worst["row"]
        if "table" in worst.columns:
            rows = map("{} of table {}".format, rows, worst["table"])
        shown = map(described, rows, worst["cooks"], worst["studentized"])
        lines.append("Most influential: " + "\n  ".join(shown))
    return "\n\n".join([heading, table.to_text(coef=".10g", t=".4g", p=".3g"), "\n".join(lines)])
