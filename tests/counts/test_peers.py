"""Whole dumps, against KMC's and Jellyfish's."""

import filecmp
import gzip
import shutil
import subprocess

import pytest
from support import ECOLI, real_data

PEERS = {
    "kmc": """
        kmc -k$2 $3 -ci1 -cs4000000000 -m2 "$1" database .
        kmc_dump database /dev/stdout | LC_ALL=C sort > peer.tsv
    """,
    "jellyfish": """
        jellyfish count -m$2 -s10M -C -o table "$1"
        jellyfish dump -ct table | LC_ALL=C sort > peer.tsv
    """,
}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("k", [15, 21, 31, 32])
@pytest.mark.parametrize("reads", [None, "reads/Illimina1.8.fq.gz", "reads/pcs109_5k.fq.gz"])
def test_dumps(cli, client, write, tmp_path, peer, reads, k):
    if not shutil.which(peer):
        pytest.skip(f"{peer} is not installed")
    real_data("reads")  # slow, so it runs only where the large files are
    path = write(gzip.decompress((real_data(reads) if reads else ECOLI).read_bytes()))
    arguments = [path, str(k), "-fq" if reads else "-fm"]
    subprocess.run(["bash", "-ec", PEERS[peer], "-", *arguments], cwd=tmp_path, check=True)
    for where in [], ["--max-memory=1M"], ["--scheduler", client.scheduler.address]:
        ours = tmp_path / "ours.tsv"
        assert cli("count", path, "-k", k, "--strand=canonical", "-o", ours, *where).returncode == 0
        assert filecmp.cmp(ours, tmp_path / "peer.tsv", shallow=False)
