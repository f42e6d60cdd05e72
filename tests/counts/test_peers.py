"""Whole dumps, against KMC's and Jellyfish's."""

import filecmp
import gzip
import shutil
import subprocess

import pytest
from support import ECOLI, real_data

pytestmark = pytest.mark.skipif(
    not (shutil.which("kmc") and shutil.which("jellyfish")), reason="KMC or Jellyfish is absent"
)

PEERS = """
set -e
kmc -k$2 $3 -ci1 -cs4000000000 -m2 "$1" database .
kmc_dump database /dev/stdout | LC_ALL=C sort > kmc.tsv
jellyfish count -m$2 -s10M -C -o table "$1"
jellyfish dump -ct table | LC_ALL=C sort > jellyfish.tsv
"""


@pytest.mark.parametrize("k", [15, 21, 31, 32])
@pytest.mark.parametrize("reads", [None, "reads/Illimina1.8.fq.gz", "reads/pcs109_5k.fq.gz"])
def test_dumps(cli, write, tmp_path, reads, k):
    real_data("reads")  # slow, so it runs only where the large files are
    path = write(gzip.decompress((real_data(reads) if reads else ECOLI).read_bytes()))
    arguments = [path, str(k), "-fq" if reads else "-fm"]
    subprocess.run(["bash", "-c", PEERS, "-", *arguments], cwd=tmp_path, check=True)
    cli("count", path, "-k", k, "--strand=canonical", "-o", tmp_path / "ours.tsv")
    for peer in ("kmc.tsv", "jellyfish.tsv"):
        assert filecmp.cmp(tmp_path / "ours.tsv", tmp_path / peer, shallow=False)
