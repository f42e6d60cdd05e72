import pandas as pd
import pytest
from support import SHARED, needs_shared

import seqdice as sd


def named(features, row):
    own = features.matrix[[row]].tocoo()
    return {features.names[column]: value for column, value in zip(own.col, own.data, strict=True)}


def test_each_kind():
    sequences = ["GGG", "acu"]
    features = sd.features.kmers(sequences, 2) | sd.features.positions(sequences)
    assert named(features, 0) == {"GG": 2, "0G": 1, "1G": 1, "2G": 1}
    assert set(named(sd.features.pairs(sequences), 1)) == {"0A:1C", "0A:2T", "1C:2T"}
    assert set(named(sd.features.pairs(sequences, max_distance=1), 1)) == {"0A:1C", "1C:2T"}


@pytest.mark.parametrize(
    ("sequences", "message"), [(["AC", "A"], "item 1"), (["AC", "AN"], "'N' in 'AN'")]
)
def test_refusals(sequences, message):
    with pytest.raises(sd.InputError, match=message):
        sd.features.positions(sequences)


@needs_shared
@pytest.mark.parametrize(
    ("with_pairs", "rank", "r_squared"), [(False, 23, 0.1898), (True, 233, 0.4761)]
)
def test_splice_sites(with_pairs, rank, r_squared):
    def features(sites):
        single = sd.features.positions(sites, "rna")
        return single | sd.features.pairs(sites, "rna") if with_pairs else single

    data = pd.read_csv(SHARED / "activity/mpsa_data.csv.gz")
    train, test = data[data.set == "training"], data[data.set == "test"]
    fit = sd.least_squares(features(train.x), train.y)
    residuals = test.y - fit.predict(features(test.x))["mean"]
    assert (fit.rank, fit.terms[1], residuals.isna().any()) == (rank, "0A", False)
    assert round(1 - (residuals**2).mean() / test.y.var(ddof=0), 4) == r_squared


def test_records_and_mappings_give_the_features_of_their_sequences():
    records = list(sd.sample_records(sd.MarkovModel([[0.25] * 4]), 6, 5, rng=1))
    texts = [str(sequence) for _, sequence in records]
    for make in sd.features.positions, sd.features.pairs, lambda x: sd.features.kmers(x, 2):
        for source in records, iter(records), dict(records):
            assert (make(source).matrix != make(texts).matrix).nnz == 0
