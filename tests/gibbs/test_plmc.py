import numpy as np
import pytest

import seqdice as sd
from seqdice.gibbs.plmc import write_couplings

FOCUS = "AC-GU-AG"


@pytest.fixture
def family(write):
    codes = np.random.default_rng(0).integers(4, size=(40, 8))
    others = [f">r{n}\n{''.join('ACGU'[code] for code in row)}\n" for n, row in enumerate(codes)]
    return write(f">focus/11-16\n{FOCUS}\n" + "".join(others))


def test_it_writes_what_the_command_does(cli, family, tmp_path):
    path = tmp_path / "out.couplings"
    write_couplings(sd.Potts.fit(family), path)
    assert path.read_text() == cli("couplings", family).stdout

    focused = sd.read_alignment(family).focused("focus")
    for alignment in (focused, family):
        write_couplings(sd.Potts.fit(focused), path, alignment, "focus")
        assert path.read_text() == cli("couplings", family, "--focus", "focus").stdout


def test_the_gaps_of_the_focus_are_left_out(family, tmp_path):
    model, path = sd.Potts.fit(family), tmp_path / "out.couplings"
    write_couplings(model, path, family, focus="focus")
    lines, scores = path.read_text().splitlines(), model.contact_scores()
    assert len(lines) == 15
    assert lines[1] == f"11 A 13 G 0 {scores[0, 3]:f}"
    assert lines[-1] == f"15 A 16 G 0 {scores[6, 7]:f}"


def test_a_focus_needs_the_models_alignment(family, tmp_path):
    model, path = sd.Potts.fit(family), tmp_path / "out.couplings"
    with pytest.raises(sd.InputError, match="pass that too"):
        write_couplings(model, path, focus="focus")
    with pytest.raises(sd.InputError, match="No sequence is named"):
        write_couplings(model, path, family, "other")
    with pytest.raises(sd.InputError, match="not the model's"):
        write_couplings(model, path, sd.read_alignment(family).by_occupancy(1), "focus")
    assert not path.exists()
