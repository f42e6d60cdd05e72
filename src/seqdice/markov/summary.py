"""A Markov model in words."""

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from seqdice.errors import NotUniqueError
from seqdice.markov.orders import favoured_order, highest_covered, is_redundant
from seqdice.markov.transitions import MarkovFit
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.markov.model import MarkovModel

_NOTABLE_SHIFT = 0.03  # between the counted and the stationary composition, in L1
_LINE_WIDTH = 88


def summarise(model: "MarkovModel") -> str:
    """The fit, the comparison of orders, the composition, and whatever needs a remark."""
    fit, orders = model.fitted, model.orders
    title = f"Markov model of order {model.order} over {model.alphabet}"
    sections = [f"{title}\n{_fit_lines(fit, len(model.transitions))}" if fit else title]
    remarks: list[str] = []
    if orders is not None:
        sections.append(_comparison(orders, model.order))
        remarks += _remarks_on_the_order(orders, model.order, model.alphabet.size)

    compositions = {"counted": fit.counted} if fit and fit.counted else {}
    try:
        compositions["stationary"] = model.composition().tolist()
    except NotUniqueError:
        if not (fit and fit.absorbing):
            raise
    letters = Table(letter=list(model.alphabet.letters), **compositions)
    sections.append(letters.to_text(counted=".8f", stationary=".8f"))
    if "stationary" in compositions:
        sections.append(f"Entropy rate: {model.entropy_rate_bits():.7f} bits a letter")
    if fit is not None:
        remarks += _remarks_on_the_long_run(fit, letters)
    return "\n\n".join(sections + [textwrap.fill(remark, _LINE_WIDTH) for remark in remarks])


def _fit_lines(fit: MarkovFit, contexts: int) -> str:
    approximate = " (approximate: half that of the pooled strands)" if fit.strand == "both" else ""
    pseudocount = f"{fit.pseudocount:.4g}"
    evidence = f"{fit.log_evidence:.3f}{approximate}"
    unseen = f"{fit.unseen_contexts:,} of {contexts:,}"
    if fit.pseudocount == 0:
        pseudocount += " (maximum likelihood)"
        evidence = "undefined without a prior"
        if fit.unseen_contexts:
            unseen += " (each takes the row of its longest seen suffix)"
    elif fit.strengths and contexts > 1:
        pseudocount += " on average, shared out as the order below predicts"
    facts = {
        "Records": f"{fit.records:,}",
        "Letters": f"{fit.letters:,} ({fit.skipped:,} ambiguous or masked left out)",
        "Strand": fit.strand,
        "Pseudocount": pseudocount,
        "Log evidence": evidence,
        "BIC": f"{fit.bic:.3f}{approximate}",
        "Unseen contexts": unseen,
    }
    return "\n".join(f"  {name:<16} {value}" for name, value in facts.items())


def _comparison(orders: Table, chosen: int) -> str:
    """The table of orders under a heading, with the chosen one marked."""
    top = len(orders) - 1
    columns = orders.to_dict()
    heading = f"Orders 0 to {top}, compared on the letters that have {top} before them"
    if math.isnan(orders["log_evidence"][0]):
        heading += ", by BIC"
        del columns["log_evidence"], columns["pseudocount"]
    elif "coverage" in columns:  # an archive of version 1 has none
        heading += ", under a flat prior"
    columns[""] = np.where(orders["order"] == chosen, "<- chosen", "")
    table = Table(**columns).to_text(
        pseudocount=".4g", log_evidence=".2f", bic=".2f", coverage=".1%", log_gain=".2f"
    )
    return f"{heading}:\n{table}"


def _remarks_on_the_order(orders: Table, chosen: int, size: int) -> Iterator[str]:
    if is_redundant(orders, size):
        remark = (
            "The input is redundant: the same stretches occur many times, as in repeats, "
            "overlapping reads or related sequences."
        )
        if (favoured := favoured_order(orders)) > highest_covered(orders):
            remark += (
                f" Order {favoured} has more evidence because it recites them, but only "
                f"{orders['coverage'][favoured]:.2%} of its contexts occur. The order was chosen "
                "among those of which at least half do."
            )
        yield remark + " Every copy counts as new data, which lowers the entropy rate."
    if chosen == len(orders) - 1:
        yield "The top order won, so a higher one might fit better still."


def _remarks_on_the_long_run(fit: MarkovFit, letters: Table) -> Iterator[str]:
    """`letters` has the counted and the stationary composition, where each is known."""
    if fit.absorbing:
        ending = "the chain ends there in the long run"
        if "stationary" not in letters.columns:
            ending = "there is no one stationary state: where the chain ends depends on its start"
        yield (
            f"Absorbing: {', '.join(map(repr, fit.absorbing))}. Such a letter ends many records "
            f"and is never followed by anything, so it is never left, and {ending}."
        )
    elif fit.counted and np.abs(letters["counted"] - letters["stationary"]).sum() > _NOTABLE_SHIFT:
        cause = "the records are short, or start and end differently"
        if not fit.strengths and fit.pseudocount:
            cause = f"the flat pseudocount outweighs the data (the default does not), or {cause}"
        yield f"The stationary composition is not that of the input: {cause}."
    if fit.unfollowed:
        yield (
            f"Never followed by anything: {', '.join(map(repr, fit.unfollowed))}. What the model "
            "puts after such a letter is a guess from the other letters, and was not counted."
        )
