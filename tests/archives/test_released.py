"""What a released version saved still opens, with the values that it had then."""

import json
from pathlib import Path

import pytest
from archives.specimens import SPECIMENS, leaves

import seqdice as sd

ARCHIVES = sorted(Path(__file__).parent.glob("version_*/*.npz"))


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_values_survive_opening_and_saving_again(path, tmp_path):
    _, describe = SPECIMENS[path.stem]
    recorded = json.loads(path.with_name("values.json").read_text())[path.stem]
    expected = [
        pytest.approx(value, rel=1e-9, nan_ok=True) if isinstance(value, float) else value
        for value in recorded
    ]
    opened = sd.load(path)
    assert leaves(describe(opened)) == expected
    opened.save(tmp_path / "again.npz")
    assert leaves(describe(sd.load(tmp_path / "again.npz"))) == expected


def test_every_kind_has_a_specimen():
    savable = {name for name in dir(sd) if hasattr(getattr(sd, name), "save")}
    assert {type(sd.load(path)).__name__ for path in ARCHIVES} == savable
