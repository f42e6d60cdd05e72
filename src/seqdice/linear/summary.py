"""A least-squares fit in words."""

from typing import TYPE_CHECKING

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
    table = Table(term=fit.terms, coef=fit.coef, **(columns if fit.rss else {}))

    lines = []
    if fit.aliased:
        names = printable(", ".join(fit.aliased))
        lines.append(f"Aliased with earlier terms, and left out: {names}")
    if fit.nearly_aliased:
        names = printable(", ".join(fit.nearly_aliased))
        warning = "Nearly collinear with earlier terms, so the coefficients are unstable"
        lines.append(f"{warning}: {names}")
    if not fit.df_resid:
        lines.append("No residual degrees of freedom: errors, tests and intervals are undefined.")
    elif not fit.rss:
        lines.append("The fit is exact to rounding: the errors are 0 and the tests are undefined.")
    else:
        kind = "" if fit.centred else " (uncentred, since the model has no constant)"
        lines += [
            f"Residual standard deviation: {fit.sigma:.6g} on {fit.df_resid:,} df",
            f"R-squared{kind}: {fit.r_squared:.6g}, adjusted {fit.r_squared_adjusted:.6g}",
            f"All terms: {fit.overall_f(level)}",
            f"Log-likelihood {fit.log_likelihood:.8g}, AIC {fit.aic:.8g}, BIC {fit.bic:.8g}",
        ]
    if adequacy is not None:
        lines.append(f"Lack of fit: {adequacy}")
    return "\n\n".join([heading, table.to_text(coef=".10g", t=".4g", p=".3g"), "\n".join(lines)])
