"""Redraw the manual's pictures: python docs/pictures/draw.py"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import seqdice as sd

HERE = Path(__file__).parent
DATA = HERE.resolve().parents[1] / "bench_data"
LAMBDA = DATA / "lambda.fa.gz"

hmm = sd.HMM.fit(LAMBDA)
ising = {f"width {w}": sd.Strip.ising(w).sweep(np.linspace(0.25, 0.65, 81)) for w in (4, 8, 12)}
potts = {f"width {w}": sd.Strip.potts(10, w).sweep(np.linspace(1.2, 1.65, 91)) for w in (3, 4, 5)}
for name, figure in {
    "lambda": sd.plot.segments(hmm.segment(LAMBDA), hmm.track(LAMBDA, 20)),
    "ising": sd.plot.sweep(ising),
    "potts": sd.plot.sweep(potts),
}.items():
    figure.savefig(HERE / f"{name}.png", dpi=90)

# A guide's picture is what its own commands draw.
with TemporaryDirectory() as folder:
    Path(folder, "bench_data").symlink_to(DATA)
    subprocess.run([sys.executable, DATA / "examples.py", "examples"], cwd=folder, check=True)
    for guide in HERE.parent.glob("guides/*.md"):
        for command in re.findall(r"^\$ (seqdice .*)", guide.read_text(), re.MULTILINE):
            subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=folder, check=True)
        shutil.copy(Path(folder, f"{guide.stem}.png"), HERE)
