"""The labels of pandas objects are matched or refused, and models do not change."""

import pickle

import numpy as np
import pandas as pd
import pytest
from archives.specimens import SPECIMENS
from numpy.testing import assert_allclose

import seqdice as sd

LETTERS = pd.Series([0.1, 0.2, 0.3, 0.4], list("ACGT"))
WEATHER = pd.Series([3.0, 1.0], ["sun", "rain"])
TABLE = pd.DataFrame(sd.Dirichlet([1] * 4).sample(4, rng=0), list("ACGT"), list("ACGT"))
SQUARE = pd.DataFrame([[0.9, 0.1], [0.3, 0.7]], WEATHER.index, WEATHER.index)
COINS = [sd.MarkovModel([row], sd.Alphabet("HT")) for row in ([0.9, 0.1], [0.2, 0.8])]
FEATURES = pd.DataFrame({"sun": [0, 1, 5, 4], "rain": [0, 3, 0, 1]})


@pytest.mark.parametrize(
    ("given", "use"),
    [
        (TABLE, lambda table: sd.MarkovModel(table).transitions),
        (TABLE, lambda table: sd.MarkovModel(table.loc[list("GATC")]).transitions),
        (TABLE, lambda table: sd.Profile(table).probabilities),
        (TABLE * 50, lambda table: sd.Dirichlet.fit(table).alpha),
        (TABLE * 50, lambda table: sd.DirichletMixture([1], [[1, 2, 3, 4]]).log_evidence(table)),
        (LETTERS, lambda letters: sd.Profile(TABLE).information_bits(letters)),
        (LETTERS, lambda letters: sd.Die(letters).probabilities),
        (LETTERS, lambda letters: sd.Die.fit(b"AAC", sd.Dirichlet(letters)).probabilities),
        (LETTERS, lambda letters: sd.Dirichlet.from_mean(letters, 5).alpha),
        (LETTERS, lambda letters: sd.Dirichlet([1, 2, 3, 4]).log_density(letters)),
        (LETTERS, lambda letters: sd.scan(sd.Profile(TABLE), b"ACGTA", 1, letters)["p"]),
        (WEATHER, lambda days: sd.Dirichlet(WEATHER).posterior(days).alpha),
        (WEATHER, lambda days: sd.Dirichlet([1, 1]).log_bayes_factor(WEATHER, days)),
        (WEATHER, lambda days: sd.Die.fit(WEATHER).log_multinomial(days)),
        (WEATHER, lambda days: sd.Gibbs(WEATHER, 1, days).probabilities),
        (WEATHER, lambda days: sd.Gibbs(WEATHER).at(2).free_energy_of(days / 4)),
        (WEATHER, lambda days: sd.maxent(FEATURES, days).probabilities),
        (WEATHER, lambda days: sd.HMM(COINS, SQUARE, days / 4).initial),
        (WEATHER, lambda days: sd.Strip(SQUARE, days).sites),
        (WEATHER, lambda days: sd.read_alignment({"sun": "A", "rain": "C"}).weights(days)),
        (SQUARE, lambda square: sd.HMM(COINS, square).transitions),
        (SQUARE, sd.stationary),
        (SQUARE.set_axis([1, 2]).set_axis(["1", "2"], axis=1), sd.stationary),
        (SQUARE.set_axis([0, 1]).set_axis([0, 1], axis=1), sd.stationary),
    ],
)
def test_the_order_of_labels_does_not_matter(given, use):
    turned = given.iloc[::-1] if given.ndim == 1 else given.iloc[:, ::-1]
    assert_allclose(use(turned), use(given))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "use",
    [
        lambda counts: sd.Die([0.2, 0.8]).log_multinomial(counts),
        lambda counts: sd.Die.fit(counts, sd.Dirichlet([1, 9])).probabilities,
        lambda counts: sd.Dirichlet([1, 9]).posterior(counts).alpha,
        lambda counts: sd.EntropicPrior(1).map_estimate(counts),
        lambda counts: sd.Gibbs([0, 1], 1, counts).probabilities,
        lambda counts: sd.MarkovMixture(COINS, counts / 4).weights,
        lambda counts: sd.HMM(COINS, initial=counts / 4).initial,
    ],
)
def test_numbered_labels_out_of_order(use, first):
    counted = (pd.Series([0, 1, 1, 1]) + first).value_counts()
    assert_allclose(use(counted), use(np.array([1, 3])))


def test_equal_labels_of_other_types():
    path = pd.Series([1, 1, 2, 1, 2, 2, 2, 1])
    table = pd.crosstab(path, path.shift(-1), normalize="index")
    for frame in (table, table.set_axis(["V1", "V2"], axis=1)):
        assert_allclose(sd.stationary(frame), sd.stationary(table.to_numpy()))
    assert_allclose(sd.HMM(COINS, table.iloc[::-1]).transitions, table)
    assert str(sd.Profile(TABLE.rename(columns={"T": "U"})).alphabet) == "rna"
    assert sd.read_alignment([b"A", b"C"]).weights(pd.Series([1, 2], [9, 4])).tolist() == [1, 2]


def test_labels_give_the_plain_result():
    assert_allclose(sd.MarkovModel(TABLE.iloc[::-1, ::-1]).transitions, TABLE.to_numpy())
    assert_allclose(sd.stationary(SQUARE.iloc[:, ::-1]), [0.75, 0.25])
    assert_allclose(sd.stationary(pd.DataFrame(SQUARE.to_numpy(), [1, 2])), [0.75, 0.25])


@pytest.mark.parametrize(
    "use",
    [
        lambda: sd.MarkovModel(TABLE.rename(columns={"A": "X"})),
        lambda: sd.MarkovModel(TABLE.iloc[::-1, ::-1].reset_index(drop=True)),
        lambda: sd.Profile(TABLE.set_axis(range(4), axis=1)),
        lambda: sd.stationary(SQUARE.rename(columns={"sun": "snow"})),
        lambda: sd.Dirichlet(WEATHER).posterior(WEATHER.rename({"sun": "snow"})),
        lambda: sd.Die.fit(WEATHER, sd.Dirichlet(WEATHER.iloc[::-1])),
        lambda: sd.Die.fit(WEATHER).relative_entropy(sd.Die.fit(WEATHER.iloc[::-1])),
        lambda: sd.Potts(TABLE.iloc[:, ::-1], np.zeros((4, 4, 4, 4))),
        lambda: sd.least_squares(FEATURES["sun"], FEATURES["rain"].iloc[::-1]),
        lambda: sd.least_squares(FEATURES.iloc[::-1], [1, 2, 3, 5], FEATURES["sun"]),
    ],
)
def test_labels_that_disagree_are_refused(use):
    with pytest.raises(sd.InputError, match=r"labels|indexes"):
        use()


def test_bare_numbering_beside_a_filtered_frame_goes_by_position():
    fit = sd.least_squares(pd.Series([0, 1, 2], [3, 7, 9]), pd.Series([1, 3, 5]))
    assert_allclose(fit.coef, [1, 2])


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize(
    "matrix",
    [[[0.9, 0.5], [0.1, 0.5]], [[0.33, 0.5, 0.67], [0.33, 0.25, 0.17], [0.33, 0.25, 0.17]]],
)
def test_columns_that_sum_to_one_are_not_normalised_as_rows(matrix, scale):
    with pytest.raises(sd.InputError, match="transpose"):
        sd.stationary(np.array(matrix) * scale, normalize=True)


def test_options_that_counts_cannot_honour():
    counts, matrix = sd.count_kmers(b"ACGT", 1), sd.kmer_matrix([b"AC", b"GG"], 1, strand="both")
    for options in ({"skip_masked": True}, {"k": 2}, {"alphabet": "protein"}):
        for source in (counts, [1, 2, 3, 4, 5]):
            with pytest.raises(sd.InputError):
                sd.Die.fit(source, **options)
    with pytest.raises(sd.InputError, match="remember case"):
        sd.MarkovMixture.fit(matrix, 1, 0, skip_masked=True)
    with pytest.raises(sd.InputError, match="not both"):
        sd.HMM(COINS, SQUARE, mean_length=5)


MODELS = "markov_given dirichlet dirichlet_mixture entropic_prior die_fitted profile_fitted gibbs"
MODELS += " maxent potts site_model markov_mixture hmm"


@pytest.mark.parametrize("name", MODELS.split())
def test_models_are_immutable(name):
    model = SPECIMENS[name][0]()
    for copy in (model, pickle.loads(pickle.dumps(model))):
        for attribute in (key for key in dir(copy) if not key.startswith("_")):
            with pytest.raises(AttributeError):
                setattr(copy, attribute, None)
            if isinstance(value := vars(copy).get(attribute), np.ndarray):
                assert not value.flags.writeable


@pytest.mark.parametrize(
    "die",
    [sd.Die.fit(WEATHER), sd.Die.fit([3, 1], alphabet=sd.Alphabet("TH"))],
    ids=["labels", "alphabet"],
)
def test_the_posterior_of_a_die_knows_its_faces(die):
    first, second = die.faces if die.alphabet else WEATHER.index
    more = pd.Series({second: 0, first: 10})
    assert die.posterior.posterior(more).alpha.tolist() == [14, 2]


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (sd.Die(WEATHER / 4), lambda die, counts: die.log_likelihood(counts)),
        (sd.Die.fit(WEATHER), lambda die, counts: die.log_bayes_factor(counts)),
        (sd.Dirichlet(WEATHER), lambda prior, counts: prior.log_evidence(counts)),
        (
            sd.DirichletMixture([1], WEATHER.to_frame().T),
            lambda prior, counts: prior.log_evidence(counts),
        ),
        (sd.Gibbs(WEATHER), lambda gibbs, counts: gibbs.free_energy_of(counts / 10)),
    ],
)
def test_labels_are_saved(model, answer, tmp_path):
    model.save(tmp_path / "model.npz")
    in_another_order = pd.Series({"rain": 1, "sun": 9})
    loaded = sd.load(tmp_path / "model.npz")
    assert answer(loaded, in_another_order) == pytest.approx(answer(model, np.array([9, 1])))
