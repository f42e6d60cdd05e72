"""Telling a motif from what genomes repeat for other reasons."""

import math

import numpy as np

from seqdice.arrays import Floats
from seqdice.motifs.discovery.refining import Fit, Refiner

_LIKE_ITS_SHIFT = 0.8  # a correlation
_FLANK = 20  # columns on either side
_NATS_BESIDE_A_REPEAT = 1.2  # for each site. Binding sites in real peaks have up to 0.9,
_NATS_ON_EACH_SIDE = 0.3  # but on one side only. The core of an old MIR has 0.4 on both
_ROOM_FOR_ANY_MOTIF = 25  # columns; with fewer allowed, a true motif may go on in its flanks
_MOST_SHARE_OF_A_REPEAT = 0.3  # of the records; more are a family that was chosen on purpose


def is_simple_run(probabilities: Floats) -> bool:
    """Whether it is a run of one short unit, which slippage makes and no chain expects."""
    leanings = probabilities - 1 / probabilities.shape[1]
    for period in range(1, min(3, len(probabilities) // 3) + 1):
        earlier, later = leanings[:-period], leanings[period:]
        size = math.sqrt(np.vdot(earlier, earlier) * np.vdot(later, later))
        if np.vdot(earlier, later) > _LIKE_ITS_SHIFT * size:
            return True
    return False


def is_part_of_an_element(refiner: Refiner, fit: Fit) -> bool:
    """Whether its sites agree beyond its ends too, as copies of a transposon or a satellite do."""
    records = refiner.field.records
    if not records.alphabet.has_strands or fit.sites > _MOST_SHARE_OF_A_REPEAT * len(records):
        return False
    if refiner.widths[-1] < _ROOM_FOR_ANY_MOTIF:
        return False
    counts, gains = refiner.with_flanks(fit, _FLANK, with_stakes=False)
    gains += refiner.prior.evidence_by_style(counts).max(axis=0)
    outwards = np.array([gains[_FLANK - 1 :: -1], gains[-_FLANK:]]).cumsum(axis=1)
    by_side = outwards.max(axis=1, initial=0) / fit.sites
    return bool(by_side.sum() > _NATS_BESIDE_A_REPEAT or by_side.min() > _NATS_ON_EACH_SIDE)
