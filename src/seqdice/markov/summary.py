"""A Markov model in words."""

import math

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.dice.evidence import PSEUDOCOUNT_BOUNDS
from seqdice.markov.estimation import Fit
from seqdice.table import Table


def summarise(
    alphabet: Alphabet,
    order: int,
    fitted: Fit | None,
    orders: Table | None,
    composition: Floats,
    entropy_rate: float,
) -> str:
    sections = [f"Markov model of order {order} over {alphabet}"]
    if fitted is not None:
        sections[0] += "\n" + _fit_lines(fitted, alphabet.size**order)
    if orders is not None:
        sections.append(_comparison(orders, order))
    letters = Table(letter=list(alphabet.letters), stationary=composition)
    sections.append(letters.to_text(stationary=".8f"))
    sections.append(f"Entropy rate: {entropy_rate:.7f} bits a letter")
    return "\n\n".join(sections)


def _fit_lines(fit: Fit, contexts: int) -> str:
    approximate = " (approximate: half that of the pooled strands)" * (fit.strand == "both")
    pseudocount = f"{fit.pseudocount:.4g}"
    evidence = f"{fit.log_evidence:.3f}{approximate}"
    unseen = f"{fit.unseen_contexts:,} of {contexts:,}"
    if fit.pseudocount == 0:
        pseudocount += " (maximum likelihood)"
        evidence = "undefined without a prior"
        unseen += " (each takes the row of its longest seen suffix)" * bool(fit.unseen_contexts)
    elif fit.pseudocount in PSEUDOCOUNT_BOUNDS:
        pseudocount += " (a bound of the automatic search)"
    facts = {
        "Records": f"{fit.records:,}",
        "Letters": f"{fit.letters:,} ({fit.skipped:,} ambiguous or masked left out)",
        "Strand": fit.strand,
        "Pseudocount": pseudocount,
        "Log evidence": evidence,
        "BIC": f"{fit.bic:.3f}{approximate}",
        "Unseen contexts": unseen,
    }
    if fit.strengths:
        del facts["Pseudocount"]
        facts["Interpolated"] = "prior strengths " + ", ".join(f"{s:.4g}" for s in fit.strengths)
    return "\n".join(f"  {name:<16} {value}" for name, value in facts.items())


def _comparison(orders: Table, chosen: int) -> str:
    top = len(orders) - 1
    columns = orders.to_dict()
    heading = f"Orders 0 to {top}, compared on the letters that have {top} before them"
    if math.isnan(orders["log_evidence"][0]):
        heading += ", by BIC"
        del columns["log_evidence"], columns["pseudocount"]
    columns[""] = np.where(orders["order"] == chosen, "<- chosen", "")
    table = Table(**columns).to_text(
        pseudocount=".4g", log_evidence=".2f", bic=".2f", log_gain=".2f"
    )
    note = "\nThe top order won, so a higher one might fit better still." * (chosen == top)
    return f"{heading}:\n{table}{note}"
