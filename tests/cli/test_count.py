import gzip
import json

from support import LAMBDA

import seqdice as sd


def test_lines_and_summary(cli, write):
    result = cli("count", write(">a\nACGRTTNCA\n"), "-k", 2, write(">b\nAC"))
    assert result.stdout == "AC\t2\nCA\t1\nCG\t1\nTT\t1\n"
    assert "ambiguous or masked: 2" in result.stderr


def test_json_escapes_letters(cli, write):
    report = json.loads(
        cli("count", write('>a\n"\\"'), "-k2", "--alphabet", '"\\', "--json").stdout
    )
    assert report["counts"] == {'"\\': 1, '\\"': 1}


def test_json_over_many_chunks(cli):
    report = json.loads(cli("count", LAMBDA, "-k9", "--json").stdout)
    assert sum(report["counts"].values()) == report["total"] == 48502 - 8


def test_output_files(cli, tmp_path):
    printed = cli("count", LAMBDA, "-k", 3, "--strand", "both").stdout
    for name in ("c.tsv", "c.tsv.gz", "c.npz"):
        assert cli("count", LAMBDA, "-k3", "--strand=both", "-o", tmp_path / name).returncode == 0
    assert (tmp_path / "c.tsv").read_text() == printed
    assert gzip.decompress((tmp_path / "c.tsv.gz").read_bytes()).decode() == printed
    assert sd.load(tmp_path / "c.npz") == sd.count_kmers(LAMBDA, 3, strand="both")
    assert cli("count", tmp_path / "c.npz", "-k3").stdout == printed
