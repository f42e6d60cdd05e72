"""Redraw the manual's pictures: python docs/pictures/draw.py"""

from pathlib import Path

import numpy as np

import seqdice as sd

HERE = Path(__file__).parent
LAMBDA = HERE.parents[1] / "bench_data/lambda.fa.gz"

hmm = sd.HMM.fit(LAMBDA)
ising = {f"width {w}": sd.Strip.ising(w).sweep(np.linspace(0.25, 0.65, 81)) for w in (4, 8, 12)}
potts = {f"width {w}": sd.Strip.potts(10, w).sweep(np.linspace(1.2, 1.65, 91)) for w in (3, 4, 5)}
for name, figure in {
    "lambda": sd.plot.segments(hmm.segment(LAMBDA), hmm.track(LAMBDA, 20)),
    "ising": sd.plot.sweep(ising),
    "potts": sd.plot.sweep(potts),
}.items():
    figure.savefig(HERE / f"{name}.png", dpi=90)
