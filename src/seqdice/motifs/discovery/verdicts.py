"""Whether a fitted motif is significant, and how it ranks."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, rel_entr

from seqdice.arrays import Floats
from seqdice.motifs.discovery.field import Field
from seqdice.motifs.discovery.refining import Fit, Refiner
from seqdice.motifs.record_set import LEAST_RECORDS
from seqdice.parallel import Workers

# Under the background a Bayes factor has the mean 1, so it exceeds t with a chance below 1/t. The
# chance is far below that, as rare huge values make the mean. docs/discovery.md has simulations.
_TAIL_FACTOR = 0.01
_RIVALS_AGAINST_A_CONTROL = 10_000  # allowed for, since seeds are chosen for differing from it
_ENOUGH_NATS = 8 * math.log(2)  # as much as four fixed bases tell
CERTAIN = -20.0  # a log p
_MOST_NATS_OF_A_RECORD = 4.0
_RATES = np.geomspace(1e-7, 10, 200)  # the odds of a site at one window


class Verdict(NamedTuple):
    fit: Fit
    log_p: float  # above 0, it still tells the hopeless apart

    @property
    def rank(self) -> float:
        """Lowest first. It is `log_p`, but with a limit on what one record can add to the evidence.

        Otherwise a few copies of a long repeat would outrank the short site of every record.
        """
        gains = self.fit.gains
        share_kept = np.minimum(gains, _MOST_NATS_OF_A_RECORD).sum() / max(gains.sum(), 1e-9)
        limited = min(CERTAIN, -share_kept * self.fit.evidence)  # the limit leaves it certain
        return max(self.log_p, limited)


def log_p_of(fit: Fit) -> float:
    """Against the background."""
    return math.log(_TAIL_FACTOR) - fit.evidence


def _is_too_faint(fit: Fit, field: Field) -> bool:
    """Whether it is too vague to pick out a window. It is then a habit of the background."""
    information = rel_entr(fit.probabilities, field.frequencies).sum()
    return bool(information < min(_ENOUGH_NATS, math.log1p(fit.candidates.windows.mean())))


def judged(
    refiner: Refiner, fits: list[Fit], control: Field | None, workers: Workers
) -> list[Verdict]:
    """With a control, a motif must also have a higher rate in the input, by a likelihood ratio."""
    verdicts = []
    for fit in fits:
        if fit.sites < LEAST_RECORDS - 0.5:  # two records that share a stretch are just related
            continue
        if _is_too_faint(fit, refiner.field):
            continue
        log_p = log_p_of(fit)
        if control is not None:
            by_rate = _log_p_of_rates(fit, refiner, Refiner(control, refiner.widths, workers))
            log_p = max(log_p, by_rate + math.log(_RIVALS_AGAINST_A_CONTROL))
        verdicts.append(Verdict(fit, log_p))
    return verdicts


def _log_p_of_rates(fit: Fit, refiner: Refiner, of_control: Refiner) -> float:
    logs = np.log(fit.probabilities)
    ours, theirs = _likelihoods(refiner, logs), _likelihoods(of_control, logs)
    gain = max(0, ours.max() + theirs.max() - (ours + theirs).max())
    z = math.copysign(math.sqrt(2 * gain), ours.argmax() - theirs.argmax())
    # The normal tail is too thin for a small control. At best, none of its records has a site.
    records = len(refiner.field.records)
    controls = records * of_control.field.letters / refiner.field.letters  # of the input's length
    without_any = controls * math.log1p(-min(fit.sites, records) / (records + controls))
    return max(float(log_ndtr(-z)), without_any)


def _likelihoods(refiner: Refiner, logs: Floats) -> Floats:
    """The log likelihood at each of _RATES. A record's odds of a site follow its windows here."""
    candidates = refiner.candidates(logs)
    refiner.expected(candidates, logs, log_odds=0)  # which fills in their `log_ratios`
    ratios = np.exp(candidates.log_ratios).sum(axis=1) * candidates.windows
    return np.array(
        [(np.log1p(rate * ratios) - np.log1p(rate * candidates.windows)).sum() for rate in _RATES]
    )
