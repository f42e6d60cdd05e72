import json

import numpy as np
import pytest

import seqdice as sd
from seqdice.io.archive import VERSION
from seqdice.io.output import open_output


@pytest.fixture
def saved(tmp_path):
    sd.count_kmers(b"GATTACA", 3).save(path := tmp_path / "counts.npz")
    return path


def rewrite(path, meta=(), **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays["meta"] = json.dumps(json.loads(str(arrays["meta"])) | dict(meta))
    np.savez(path, **arrays | changes)


def test_opens_with_numpy_alone(saved):
    with np.load(saved, allow_pickle=False) as archive:
        assert json.loads(str(archive["meta"]))["version"] == VERSION
        assert archive["counts_1"].tolist() == [3, 1, 1, 2]
        assert archive["words_3"].tolist() == [4, 15, 35, 49, 60]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"meta": {"version": VERSION + 1}}, f"version {VERSION + 1}.*Upgrade"),
        ({"meta": {"version": 0}}, "version must be a whole number"),
        ({"meta": {"kind": "load"}}, "newer seqdice"),
        ({"meta": {"format": "other"}}, "not a seqdice archive"),
        ({"meta": {"k": 40}}, "too long"),
        ({"counts_1": np.ones(5, np.uint8)}, "damaged"),
        ({"counts_1": -np.ones(4)}, "damaged"),
        ({"words_3": np.arange(60, 65)}, "damaged"),
        ({"counts_1": np.array([{}, {}])}, "damaged"),
    ],
)
def test_bad_content(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(sd.InputError, match=f"counts.npz: .*{message}"):
        sd.load(saved)


def test_every_earlier_version_opens(saved, monkeypatch):
    monkeypatch.setattr("seqdice.io.archive.VERSION", VERSION + 1)
    assert sd.load(saved)["GAT"] == 1


def test_truncated_or_foreign(saved, write):
    with pytest.raises(sd.InputError, match="damaged"):
        sd.load(write(saved.read_bytes()[:-30]))
    with pytest.raises(sd.InputError, match="not a seqdice archive"):
        sd.load(write(">a\nACGT"))


def test_a_failed_write_leaves_the_old_file(write):
    path = write("old")

    def interrupted():
        with open_output(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_writing_keeps_links_and_permissions(write, tmp_path):
    (path := write("old")).chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with open_output(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
