"""How a total is named, and when a number is one. A name alone never makes a row a total."""

import math
import re

_SUMS = (
    "(?:sub|grand)?totals?|sums?|(?:zwischen)?summe|(?:ins)?gesamt(?:ergebnis|summe)?|totale|totaal"
    "|totalt|totaux|somme|somma|suma|soma|razem|итого|всего|合计|合計|总计|σ|∑|(?:row|col)_?sums?"
)
_OTHERS = "all|alle|overall|margins?|combined|means?|averages?|avg|mittelwert|moyenne"

# Patterns to search a cell for. They mean the same to `re` and to Arrow.
SUM_NAME = f"(?i)(?:^|[^a-z])(?:{_SUMS})(?:$|[^a-z0-9])"
TOTAL_NAME = f"(?i)(?:^|[^a-z])(?:{_SUMS}|{_OTHERS})(?:$|[^a-z0-9])"
STATISTIC_NAME = (
    r"(?i)^\W*(?:s\.?d|st(?:andar)?d?\.? ?(?:dev|err)\w*|std|se|sem|var|variance|cv|rsd|median"
    r"|min|max|minimum|maximum|range|iqr|(?:9\d ?% ?)?ci|n|count)\W*$"
)


def is_total_name(label: str) -> bool:
    """Whether a label has a word for a sum or a mean, such as Subtotal or All."""
    return re.search(TOTAL_NAME, label) is not None


def agrees(written: float, computed: float, rounded_terms: float = 0) -> bool:
    """Whether a number in a file is one that we computed, as far as its digits show.

    Parameters
    ----------
    written, computed : float
        The two numbers.
    rounded_terms : float
        How many terms of a sum may have been rounded to as many decimals as `written`.
    """
    error = abs(written - computed)
    if error <= 1e-9 * abs(written) or not math.isfinite(error):
        return math.isfinite(error)
    decimals = len(f"{written:.9f}".rstrip("0").partition(".")[2])
    if not decimals and abs(computed - round(computed)) < 1e-9:
        return False  # counts add up exactly
    # Half a unit in the last decimal, for the number itself and for a random walk of its terms.
    slack = 0.5 * 10**-decimals * (1 + math.sqrt(rounded_terms))
    return error <= min(slack, (0.05 if decimals else 0.01) * abs(written))
