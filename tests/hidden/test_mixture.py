import json
from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from support import bacteria, random_text, reverse_complement

import seqdice as sd


def chains(count, order):
    return [sd.MarkovModel(sd.Dirichlet([8] * 4).sample(4**order, seed)) for seed in range(count)]


def records_of(models, sizes, length=600):
    rng = np.random.default_rng(0)
    return [
        model.sample(length, rng).encode()
        for model, size in zip(models, sizes, strict=False)
        for _ in range(size)
    ]


def agreement(labels, truth):
    return max(
        np.mean(np.array(own)[labels] == truth) for own in permutations(range(truth.max() + 1))
    )


@pytest.mark.parametrize("strand", ["forward", "both"])
def test_against_a_plain_sum(strand):
    mixture = sd.MarkovMixture([*chains(2, 2), *chains(1, 0)], [0.2, 0.5, 0.3], strand)
    texts = [random_text(length, seed=length) for length in (0, 2, 9, 30)]

    def plain(model, text):
        words = (text[at - model.order : at + 1] for at in range(2, len(text)))
        return sum(np.log(model.transitions.ravel()[model.alphabet.index(word)]) for word in words)

    turns = [str, reverse_complement][: 1 + (strand == "both")]
    joint = np.log(mixture.weights) + [
        [np.mean([plain(m, turn(text)) for turn in turns]) for m in mixture.components]
        for text in texts
    ]
    source = dict(enumerate(texts))
    np.testing.assert_allclose(
        logs := mixture.log_likelihood(source), logsumexp(joint, axis=1), atol=1e-12
    )
    np.testing.assert_allclose(posterior := mixture.posterior(source), softmax(joint, axis=1))
    assert mixture.labels(source)[:2].tolist() == [-1, -1]
    assert mixture.free_energy(source, posterior) == pytest.approx(-logs.sum())
    assert mixture.free_energy(source, np.eye(3)[[0, 1, 2, 0]]) == pytest.approx(
        -joint[range(4), [0, 1, 2, 0]].sum()
    )


@pytest.mark.parametrize("method", ["point", "variational"])
def test_parameters_are_recovered(tmp_path, method):
    truth = chains(3, 1)
    sd.MarkovMixture.fit(
        records_of(truth, [250, 150, 100]), 3, 1, method=method, strand="forward"
    ).save(tmp_path / "m.npz")
    found = sd.load(tmp_path / "m.npz")
    np.testing.assert_allclose(found.weights, [0.5, 0.3, 0.2], atol=0.01)
    for own, true in zip(found.components, truth, strict=True):
        np.testing.assert_allclose(own.transitions, true.transitions, atol=0.02)


@pytest.mark.parametrize("order", [2, 5])
def test_orientation_does_not_matter(order):
    records = records_of(chains(2, 2), [20, 10], 3000)
    turned = [
        reverse_complement(own.decode()).encode() if n % 2 else own for n, own in enumerate(records)
    ]
    first, second = (
        sd.MarkovMixture.fit(own, 2, order).posterior(own) for own in (records, turned)
    )
    assert np.array_equal(first, second)
    assert first.argmax(axis=1).tolist() == [0] * 20 + [1] * 10


@pytest.mark.parametrize("components", [1, 4])
def test_the_bound_chooses_the_components(components):
    found = sd.MarkovMixture.fit(records_of(chains(components, 2), [30] * 4, 2000), "auto", 2)
    assert (len(found.weights), len(found.fitted.bounds)) == (components, components + 2)


def test_the_bound_lies_just_under_the_evidence():
    records, prior = (
        [b"AAAAAAAAAC", b"AAAAAAAAAA", b"GGTTGGTTGG", b"GTGTGTGTTT"],
        sd.Dirichlet([0.5] * 4),
    )
    counts, terms = sd.kmer_matrix(records, 1).counts, []
    for labels in product(range(2), repeat=4):
        members = np.eye(2)[list(labels)].T
        terms.append(
            prior.log_evidence(members @ counts).sum()
            + sd.Dirichlet([0.5] * 2).log_evidence(members.sum(axis=1))
        )
    found = sd.MarkovMixture.fit(records, 2, 0, method="variational", strand="forward")
    missing = logsumexp(terms) + found.fitted.convergence.trace[-1]
    assert missing == pytest.approx(np.log(2), abs=0.01)  # the same fit with its labels swapped


def test_four_species():
    rng, genomes = np.random.default_rng(0), [strains[0] for strains in bacteria().values()]
    pieces = [
        own[at : at + 5000] for own in genomes for at in rng.integers(len(own) - 5000, size=200)
    ]
    assert agreement(sd.MarkovMixture.fit(pieces, 4).labels(pieces), np.arange(800) // 200) >= 0.93


def test_awkward_input(cli, write, tmp_path):
    same = [b"ACGTTGCA" * 9] * 5 + [b""]
    assert np.isfinite(sd.MarkovMixture.fit(same, 4).posterior(same)).all()
    with pytest.raises(sd.InputError, match="6 components need as many records, and 5"):
        sd.MarkovMixture.fit(same, 6)
    path = write(">a\nATATTATAAT\n>b\n>c\nGCGGCCGCGC\n>d\nTTATAATATA\n")
    fitted = cli(
        "cluster", path, "-n2", "-m0", "-o", tmp_path / "m.npz", "--plot", tmp_path / "p.png"
    )
    assert [line.split("\t")[2] for line in fitted.stdout.splitlines()] == [
        "component",
        "0",
        "NA",
        "1",
        "0",
    ]
    rows = json.loads(cli("cluster", path, "--model", tmp_path / "m.npz", "--json").stdout)
    assert [row["component"] for row in rows] == [0, None, 1, 0]
