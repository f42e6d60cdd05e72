"""One small object of every kind that can be saved, and the values that it must keep.

Run this file after adding a specimen or a format version. It adds the archives that the folder
`version_N` beside it lacks, with the values that the same code reads from the objects. What is
there is never rewritten.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import seqdice as sd
from seqdice.io.archive import VERSION

READS = {
    "at": "ATTATAATTTAAATATTAGATTACATTTAAT",
    "gc": "GCCGCGGCGGGCCGCAGCCGGCGTGCCGCGG",
    "mixed": "GATTACANNGATTACAGGCCGCGGCATATTA",
}
SITES = [b"ACGTA", b"ACGAA", b"TCGAC", b"ACCAA", b"AGGTA", b"ACGTC"]
ALIGNED = [*SITES, b"AC-AA"]
ROLLS = [[9, 1, 0], [8, 2, 1], [0, 3, 9], [1, 2, 7]]
ROWS = pd.DataFrame(
    {
        "x": [1, 1, 2, 3, 5, 5, 6, 8, 9, 9.5],
        "g": list("aababbabab"),
        "n": [10, 10, 2, 2, 1.5, 1.5, 10, 2, 1.5, 10],
        "y": [2, 2.5, 3.5, 4, 1, 1.25, 7, 6.5, np.nan, 9],
    }
)


def accumulator(**options):
    stream = sd.LeastSquares(**options)
    stream.update([0, 1, 1, 2, 3, 4], [1, 3, 2, 5, 4, 9], weights=[1, 2, 1, 1, 3, 1])
    return stream


def of_counts(counts):
    words = [counts.spell(words).tolist() for words, _ in counts.blocks()]
    words = [word for some in words for word in some]
    read = [counts.k, counts.strand, counts.records, counts.letters, counts.skipped]
    return [*read, str(counts.alphabet), counts.min_count, words, counts.lookup(words)]


def of_matrix(matrix):
    table = matrix.counts.toarray() if hasattr(matrix.counts, "toarray") else matrix.counts
    return [matrix.k, matrix.strand, matrix.names, matrix.words, table]


def of_chain(model):
    values = [model.order, str(model.alphabet), model.transitions, model.composition()]
    values += [model.entropy_rate_bits(), model.pseudocount, model.log_evidence]
    values += [model.log_likelihood(model.alphabet.letters.encode() * 2)]
    if fit := model.fitted:
        values += [fit.strand, fit.records, fit.letters, fit.skipped, fit.bic]
        values += [fit.unseen_contexts, fit.strengths]
    return [*values, model.orders and model.orders.to_dict()]


def of_die(die):
    return [list(die.faces), die.probabilities, die.log_evidence]


def of_fitted_die(die):
    return [*of_die(die), die.counts, die.interval()]


def of_profile(profile):
    values = [profile.name, profile.alt_name, profile.sites, str(profile.alphabet)]
    return [*values, profile.probabilities, profile.log_evidence]


def of_fitted_profile(profile):
    values = [profile.counts, profile.gap_frequencies, profile.interval()]
    return [*of_profile(profile), *values, profile.log_likelihood(ALIGNED)]


def of_training(model):
    fit = model.fitted
    return [fit.method, fit.convergence.trace, fit.bounds and fit.bounds["bound"]]


def of_mixture(mixture):
    values = [mixture.strand, mixture.weights, [chain.transitions for chain in mixture.components]]
    return [*values, mixture.log_likelihood(READS), of_training(mixture)]


def of_hmm(hmm):
    values = [hmm.initial, hmm.transitions, [chain.transitions for chain in hmm.models]]
    return [*values, hmm.log_likelihood(READS), of_training(hmm)]


def of_fit(fit):
    return [fit.terms, fit.n, fit.coef, fit.stderr, fit.rss, fit.log_likelihood]


def of_curve(fit):
    return [*of_fit(fit), fit.lack_of_fit().f, fit.predict([1.5]).to_dict()]


def of_table_fit(fit):
    prediction = fit.predict(ROWS, weights=1).to_dict()
    return [*of_fit(fit), fit.formula, fit.response, fit.dropped_rows, prediction]


def table_fit(formula, **options):
    return lambda: sd.fit_table(ROWS, formula, **options), of_table_fit


SPECIMENS = {
    "counts_dense": (lambda: sd.count_kmers(READS, 4), of_counts),
    "counts_sorted": (
        lambda: sd.count_kmers([b"A" * 300 + b"CGT", READS["gc"].encode()], 21, strand="canonical"),
        of_counts,
    ),
    "counts_filtered": (lambda: sd.count_kmers(READS, 3, strand="both", min_count=3), of_counts),
    "counts_protein": (lambda: sd.count_kmers(b"MKVLAAGXMKV", 2, "protein"), of_counts),
    "matrix_dense": (lambda: sd.kmer_matrix(READS, 2, strand="canonical"), of_matrix),
    "matrix_sparse": (lambda: sd.kmer_matrix(READS, 3, window=20, sparse=True), of_matrix),
    "markov_automatic": (lambda: sd.MarkovModel.fit(sd.count_kmers(READS, 3)), of_chain),
    "markov_interpolated": (
        lambda: sd.MarkovModel.fit(sd.count_kmers(READS, 3), interpolated=True, strand="both"),
        of_chain,
    ),
    "markov_likelihood": (lambda: sd.MarkovModel.fit(READS, 1, 0), of_chain),
    "markov_given": (lambda: sd.MarkovModel([[0.9, 0.1], [0.3, 0.7]], sd.Alphabet("HT")), of_chain),
    "dirichlet": (lambda: sd.Dirichlet([1, 2, 3.5]), lambda prior: prior.alpha),
    "dirichlet_mixture": (
        lambda: sd.DirichletMixture.fit(ROLLS, 2, starts=1),
        lambda prior: [prior.weights, prior.alphas, prior.fitted.trace],
    ),
    "entropic_prior": (lambda: sd.EntropicPrior(2.5), lambda prior: prior.map_estimate(ROLLS)),
    "die_given": (lambda: sd.Die([0.5, 0.25, 0.25]), of_die),
    "die_fitted": (lambda: sd.Die.fit(READS, k=2), of_fitted_die),
    "profile_given": (
        lambda: sd.Profile([[0.7, 0.1, 0.2, 0], [0, 0, 0.5, 0.5]], "m", "rna", "other", 10),
        of_profile,
    ),
    "profile_fitted": (lambda: sd.Profile.fit(ALIGNED, name="site"), of_fitted_profile),
    "gibbs": (
        lambda: sd.Gibbs([0, 1, 3], 0.7, [1, 2, 1]),
        lambda gibbs: [gibbs.beta, gibbs.energies, gibbs.probabilities, gibbs.entropy],
    ),
    "maxent": (
        lambda: sd.maxent([1, 2, 3, 4, 5, 6], 4.5),
        lambda die: [die.probabilities, die.multipliers, die.relative_entropy],
    ),
    "potts": (
        lambda: sd.Potts.fit(ALIGNED),
        lambda potts: [potts.fields, potts.columns, potts.contact_scores(), potts.energy(ALIGNED)],
    ),
    "site_model": (lambda: sd.SiteModel.fit(SITES), lambda model: model.score_bits(SITES)),
    "markov_mixture": (lambda: sd.MarkovMixture.fit(READS, "auto", 1), of_mixture),
    "hmm": (lambda: sd.HMM.fit(READS, 2, 1), of_hmm),
    "least_squares": (
        lambda: accumulator(basis=sd.Polynomial(2), replicates=True),
        lambda stream: of_curve((stream + stream).solve()),
    ),
    "linear_fit": (lambda: accumulator(replicates=True).solve(), of_curve),
    "linear_fit_functions": (lambda: accumulator(basis=[np.sin, np.exp]).solve(), of_fit),
    "table_fit": table_fit("y ~ scale(x) * g", weights="1 / x"),
    "table_fit_levels": table_fit("log(y) ~ I(x**2) + C(n)"),
    "table_fit_degree": table_fit("y ~ x + g", degree=2),
    "table_fit_comparison": table_fit("y ~ I(n == 2):x + I(x > 4)"),
}


def leaves(value):
    """Nested values as one list of numbers, text and None."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    folder.mkdir(exist_ok=True)
    record = folder / "values.json"
    values = json.loads(record.read_text()) if record.exists() else {}
    for name, (make, describe) in SPECIMENS.items():
        if name not in values:
            specimen = make()
            specimen.save(folder / f"{name}.npz")
            values[name] = leaves(describe(specimen))
    lines = [f"{json.dumps(name)}: {json.dumps(kept)}" for name, kept in values.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")
