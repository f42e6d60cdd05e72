"""The default model of repeats, reads and small inputs has their composition."""

import gzip
import math
import pickle

import numpy as np
import pytest
from scipy.special import entr, gammaln
from support import LAMBDA, each_shared, plain_count, random_text

import seqdice as sd

PHAGE = "".join(gzip.decompress(LAMBDA.read_bytes()).decode().splitlines()[1:])
AT_RICH, GC_RICH = [0.32, 0.18, 0.18, 0.32], [0.15, 0.35, 0.35, 0.15]
UNIT = random_text(171, p=AT_RICH)


def mutated(text, rate, seed=0):
    rng, letters = np.random.default_rng(seed), np.array(list(text))
    changed = rng.random(len(letters)) < rate
    letters[changed] = rng.choice(list("ACGT"), changed.sum())
    return "".join(letters)


def reads(length, count, tail=""):
    starts = np.random.default_rng(0).integers(5000, size=count)
    return [PHAGE[start : start + length] + tail for start in starts]


def fit(records, *arguments, **options):
    return sd.MarkovModel.fit(dict(enumerate(records)), *arguments, **options)


def check_picture(model, counted, tolerance):
    assert np.abs(model.composition() - counted).sum() < tolerance
    assert model.entropy_rate_bits() < entr(counted).sum() / math.log(2) + 0.005


REDUNDANT = {
    "strains with poly-A": lambda: [PHAGE + "A" * 300, mutated(PHAGE, 0.02) + "A" * 300],
    "perfect satellite": lambda: [UNIT * 600],
    "diverged satellite": lambda: [mutated(UNIT * 600, 0.001)],
    "one satellite, then another": lambda: [UNIT * 300 + random_text(90, p=GC_RICH) * 300],
    "amplicons": lambda: [mutated(PHAGE[:150], 0.002, seed) for seed in range(500)],
    "reads with tails": lambda: reads(70, 2000, tail="G" * 30),
    "tags": lambda: [read + "AAAA" for read in reads(11, 5000)],
    "short reads": lambda: reads(36, 4000),
}


@pytest.mark.parametrize("interpolated", [False, True])
@pytest.mark.parametrize("kind", REDUNDANT)
def test_redundant_input(kind, interpolated):
    records = REDUNDANT[kind]()
    model, letters = fit(records, interpolated=interpolated), plain_count(records, 1)
    counted = np.array([letters[letter] for letter in "ACGT"]) / letters.total()
    check_picture(model, counted, 0.03 if kind == "tags" else 0.005)
    assert model.fitted.counted == pytest.approx(counted)
    assert 2 * len(plain_count(records, model.order)) >= 4**model.order
    assert kind == "tags" or "The input is redundant" in model.summary()


@pytest.mark.parametrize("interpolated", [False, True])
@each_shared("redundant/*")
def test_real_redundant_input(path, interpolated):
    alphabet = "protein" if "titin" in path.name else "dna"
    model = sd.MarkovModel.fit(path, interpolated=interpolated, alphabet=alphabet)
    letters = sd.count_kmers(path, 1, alphabet).to_numpy()
    check_picture(model, letters / letters.sum(), 0.005)
    assert "The input is redundant" in model.summary()


def test_plain_genomes_are_not_called_redundant(ecoli_counts):
    for source in (ecoli_counts, LAMBDA, random_text(2000).encode() + b"A" * 20):
        assert "redundant" not in sd.MarkovModel.fit(source).summary()


@pytest.mark.parametrize("text", [random_text(100), "A" * 1000, random_text(3000, "AT")])
def test_small_and_lopsided_input(text):
    check_picture(fit([text]), np.array(list(map(text.count, "ACGT"))) / len(text), 0.005)


@pytest.mark.parametrize("strand", ["forward", "both"])
@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("kind", REDUNDANT)
def test_the_closed_form_is_the_stationary_state_of_the_table(kind, order, strand):
    model = fit(REDUNDANT[kind](), order, strand=strand)
    assert model.solve_stationary().method == "counts"
    eliminated = sd.MarkovModel(model.transitions).solve_stationary("gth").distribution
    assert model.stationary() == pytest.approx(eliminated, rel=1e-11, abs=0)


@pytest.mark.parametrize("order", [4, 10])
def test_a_high_order_does_not_recite_a_small_input(order):
    text = random_text(300)
    assert fit([text + text[:11]], order).entropy_rate_bits() > 1.9


def test_parts_that_never_meet_keep_their_shares():
    model = fit(["A" * 3000, "C" * 1000], 10)
    assert model.composition() == pytest.approx([0.75, 0.25, 0, 0], abs=0.005)
    assert np.isfinite(model.log_likelihood(b"AAAAAAAAAAGCCCCCCCCCCT")).all()


def test_the_prior_against_a_plain_version():
    text = random_text(500, p=AT_RICH) * 2
    below, model = fit([text], 1), fit([text], 2)
    shares = (below.stationary()[:, None] * below.transitions).ravel()
    prior = 64 * model.pseudocount * shares[:, None] * np.tile(below.transitions, (4, 1))

    def table(text):
        return sd.count_kmers(text.encode(), 3).to_numpy().reshape(16, 4)

    def evidence(prior):
        after = prior + table(text)
        rows = gammaln(prior.sum(axis=1)) - gammaln(after.sum(axis=1))
        return rows.sum() + (gammaln(after) - gammaln(prior)).sum()

    ring = prior + table(text + text[:2])  # one record's end is joined to its own start
    assert model.transitions == pytest.approx(ring / ring.sum(axis=1, keepdims=True), rel=1e-12)
    assert model.log_evidence == pytest.approx(evidence(prior), rel=1e-12)
    assert model.log_evidence > max(evidence(prior / 2), evidence(prior * 2))


@pytest.mark.parametrize("length", [5, 20])
def test_short_fragments_leave_the_transitions_unbiased(length):
    truth = sd.MarkovModel(sd.Dirichlet([2] * 4).sample(4, rng=0))
    text = truth.sample(400_000, rng=0)
    model = fit([text[start : start + length] for start in range(0, len(text), length)], 1)
    assert model.transitions == pytest.approx(truth.transitions, abs=0.01)


def histories(rows, letters, steps, count=3000):
    """Patients start in the first state, and are followed for so many steps or to an empty row."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        states = [0]
        while len(states) < steps and any(rows[states[-1]]):
            states.append(rng.choice(len(letters), p=rows[states[-1]]))
        yield "".join(letters[state] for state in states)


def test_histories_are_not_joined():
    rows = [[0.9, 0.1], [0.01, 0.99]]
    model = fit(histories(rows, "HS", 20), alphabet=sd.Alphabet("HS"))
    assert model.transitions == pytest.approx(np.array(rows), abs=0.004)
    assert "not that of the input" in model.summary()


@pytest.mark.parametrize("settings", [{}, {"interpolated": True}, {"order": 1, "pseudocount": 0}])
@pytest.mark.parametrize("second", [[0.3, 0.5, 0.2], [0.8, 0.15, 0.05]], ids=["sick", "as well"])
def test_death_is_absorbing(settings, second):
    rows = [[0.8, 0.15, 0.05], second, [0, 0, 0]]
    model = fit(histories(rows, "HSD", 30, 1000), alphabet=sd.Alphabet("HSD"), **settings)
    assert model.transitions[:2] == pytest.approx(np.array(rows[:2]), abs=0.03)
    assert model.transitions[2].tolist() == model.composition().tolist() == [0, 0, 1]
    assert "Absorbing: 'D'" in model.summary()
    assert model.log_likelihood(b"HDH")[0] == -np.inf


def test_death_is_absorbing_at_a_high_order():
    rows = [[0.8, 0.15, 0.05], [0.3, 0.5, 0.2], [0, 0, 0]]
    model = fit(histories(rows, "HSD", 30, 300), 6, alphabet=sd.Alphabet("HSD"))
    assert model.composition() == pytest.approx([0, 0, 1], abs=1e-11)


def test_a_letter_that_ends_a_record_by_chance_is_not_absorbing():
    model = fit([random_text(50, "ACG") + "T"], 1)
    assert (model.fitted.absorbing, model.fitted.unfollowed) == ("", "T")
    assert "Never followed by anything: 'T'" in model.summary()


def test_a_small_cohort():
    states = sd.Alphabet("HSD")
    assert fit(["HHSSS", "HSSS"] * 5, 1, alphabet=states).transitions[1, 0] < 0.04
    assert fit(["HSD"] * 3, 1, alphabet=states).fitted.absorbing == "D"


def test_peptides_cut_after_a_letter_keep_their_composition():
    peptides = [random_text(15, "ACDEFGHILMNPQSTVWY", seed) + "K" for seed in range(500)]
    model = fit(peptides, 1, alphabet="protein")
    check_picture(model, np.array(model.fitted.counted), 0.02)


def test_a_text_in_an_alphabet_of_ones_own():
    model = fit(reads(70, 2000, tail="A" * 30), alphabet=sd.Alphabet("ACGTM"))
    check_picture(model, np.array(model.fitted.counted), 0.005)


def test_the_closed_form_is_saved_and_checked(tmp_path):
    model = fit([UNIT * 50], 8)
    model.save(path := tmp_path / "model.npz")
    for copy in (sd.load(path), pickle.loads(pickle.dumps(model))):
        assert copy.solve_stationary().method == "counts"
        assert np.array_equal(copy.stationary(), model.stationary())
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {"stationary": arrays["stationary"][::-1]})
    with pytest.raises(sd.InputError, match="not that of its transitions"):
        sd.load(path)
