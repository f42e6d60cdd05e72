"""The shared options, and the abilities that commands build on, across the whole library."""

import inspect
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tqdm
from support import LAMBDA, random_text, tiny_blocks

import seqdice as sd

CHAIN = sd.MarkovModel.fit(LAMBDA, 2)
EVEN = sd.Die([0.25] * 4)
HIDDEN = sd.HMM([CHAIN, EVEN], mean_length=50)
MOTIF = sd.Profile.fit([b"GCTGGC", b"GCTGGT"])
READS = {f"r{n}": random_text(60, seed=n) for n in range(500)}

JOBS = {
    "kmer_matrix": partial(sd.kmer_matrix, k=3),
    "MarkovModel.fit": sd.MarkovModel.fit,
    "log_likelihood": CHAIN.log_likelihood,
    "classify": partial(sd.classify, models=[CHAIN, EVEN]),
    "log_odds": partial(sd.log_odds, model=CHAIN, other=EVEN, window=10),
    "exceptional_words": partial(sd.exceptional_words, k=4),
    "shuffle": lambda source, **options: list(sd.shuffle(source, 6, **options)),
    "scan": partial(sd.scan, MOTIF, p=0.01),
    "Die.fit": partial(sd.Die.fit, k=6),
    "Die.log_likelihood": EVEN.log_likelihood,
    "HMM.fit": partial(sd.HMM.fit, starts=1),
    "HMM.segment": HIDDEN.segment,
    "HMM.track": HIDDEN.track,
    "HMM.posterior": HIDDEN.posterior,
    "MarkovMixture.fit": partial(sd.MarkovMixture.fit, components=2, order=0, starts=1),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_progress_and_max_memory(job, write):
    path = write("".join(f">{name}\n{text}\n" for name, text in READS.items()))
    calls = []
    job(path, max_memory=2e9, progress=lambda *call: calls.append(call))
    assert (path.stat().st_size,) * 2 in calls
    with pytest.raises(sd.InputError, match=r"needs .* of memory, and 0\.002 MB may be used"):
        job(path, max_memory=2000)
    with pytest.raises(sd.InputError, match="max_memory must be"):
        job(path, max_memory="2G")
    with pytest.raises(TypeError, match="thread"):
        job(path, thread=1)


def test_help_shows_the_options():
    assert {"executor", "max_memory", "progress"} < set(inspect.signature(sd.scan).parameters)
    assert "executor" not in inspect.signature(sd.HMM.fit).parameters


@pytest.mark.parametrize("fit", [sd.HMM.fit, partial(sd.MarkovMixture.fit, components=2)])
def test_em_reports_its_steps(fit):
    calls = []
    model = fit(
        READS, order=0, starts=1, max_iterations=777, progress=lambda *call: calls.append(call)
    )
    assert calls[-1] == (model.fitted.convergence.iterations, 777)


def test_a_long_record_is_refused_before_it_is_whole():
    with tiny_blocks(1000), pytest.raises(sd.InputError, match=r"A record of 5,\d+ positions"):
        HIDDEN.log_likelihood(LAMBDA, max_memory=10_000)


def test_a_table_fit_shows_a_bar_on_a_terminal(cli, write, monkeypatch):
    bars = []
    real = tqdm.tqdm

    def at_once(**settings):
        bars.append(real(**settings | {"delay": 0, "mininterval": 0}))
        return bars[-1]

    monkeypatch.setattr(tqdm, "tqdm", at_once)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    table = write("x,y\n1,2\n2,3\n3,5\n")
    assert "100%" in cli("fit", table, "y ~ x").stderr
    assert bars[0].total == table.stat().st_size


@pytest.mark.parametrize(
    ("whole", "batches"),
    [
        (partial(sd.scan, MOTIF, p=0.01), partial(sd.scan_batches, MOTIF, p=0.01)),
        (JOBS["classify"], partial(sd.score_batches, models=[CHAIN, EVEN])),
        (JOBS["log_odds"], partial(sd.log_odds_batches, model=CHAIN, other=EVEN, window=10)),
        *(
            (
                lambda source, k=k: sd.Table.joined(sd.kmer_matrix(source, k, 30).tables()),
                lambda source, k=k: (
                    table
                    for rows in sd.kmer_matrix_batches(source, k, 30)
                    for table in rows.tables()
                ),
            )
            for k in (2, 7, 20)
        ),
    ],
)
def test_batches_add_up_to_the_whole(whole, batches):
    with tiny_blocks(2000):
        parts = list(batches(READS))
    assert len(parts) > 5
    pd.testing.assert_frame_equal(sd.Table.joined(parts).to_pandas(), whole(READS).to_pandas())


def test_write_table_reads_back():
    table = sd.Table(
        n=[-3, 4], key=np.array([2**64 - 1, 0], np.uint64), yes=[True, False], x=[0.5, np.nan]
    )
    sd.write_table([table, table[:1]], file := io.BytesIO())
    found = pd.read_csv(io.BytesIO(file.getvalue()), sep="\t")
    pd.testing.assert_frame_equal(found, sd.Table.joined([table, table[:1]]).to_pandas())
    with pytest.raises(sd.InputError, match="columns differ"):
        sd.write_table([table, sd.Table(other=[1])], io.BytesIO())


def test_write_background_reads_back_as_the_frequencies(tmp_path):
    sd.write_background(LAMBDA, tmp_path / "lambda.bg", 2, strand="forward", pseudocount=0)
    plain = sd.MarkovModel.fit(LAMBDA, 2, 0)
    np.testing.assert_allclose(
        sd.read_background(tmp_path / "lambda.bg").transitions, plain.transitions, 2e-3
    )


def test_saved_counts_work_wherever_counts_do(tmp_path):
    counts = sd.count_kmers(LAMBDA, 4)
    counts.save(path := tmp_path / "counts.npz")
    for source in (path, [path], [counts]):
        assert sd.count_kmers(source, 2, strand="both") == sd.count_kmers(LAMBDA, 2, strand="both")
        assert (sd.Die.fit(source).counts == counts.to_numpy()).all()
        assert sd.Die(np.full(256, 1 / 256), k=4).log_likelihood(source) == pytest.approx(
            -counts.total * np.log(256)
        )
        assert (sd.MarkovModel.fit(source, 2).transitions == CHAIN.transitions).all()
        assert (sd.exceptional_words(source, 4)["observed"] == counts.to_numpy()).all()
    with pytest.raises(sd.InputError, match="not both"):
        sd.count_kmers([path, LAMBDA], 4)
    with ThreadPoolExecutor(1) as executor, pytest.raises(sd.InputError, match="the executor"):
        sd.count_kmers(path, executor=executor)

    sd.MarkovMixture.word_matrix(READS, 0).save(path)
    mixture = sd.MarkovMixture.fit(path, 2, order=0)
    assert (mixture.labels(path) == mixture.labels(READS)).all()


def test_archives_add_within_a_budget(tmp_path):
    (folder := tmp_path / "spill").mkdir()
    sd.count_kmers(LAMBDA, 21).save(path := tmp_path / "counts.npz")
    total = sd.count_kmers([path] * 3, max_memory=100_000, temp_dir=folder)
    assert list(folder.iterdir())
    assert total == sd.count_kmers([LAMBDA] * 3, 21)


class Copy:
    """A user's own model, with the numbers of CHAIN."""

    alphabet = CHAIN.alphabet

    def transitions_by_order(self, stationary=False, *, threads=None):
        return [table.tolist() for table in CHAIN.transitions_by_order(stationary)]


@pytest.mark.parametrize(
    "use",
    [
        lambda model: sd.Table.joined(sd.score_batches(LAMBDA, model))["log_likelihood"],
        lambda model: sd.classify(READS, [model, EVEN])["posterior"],
        lambda model: sd.scan(MOTIF, LAMBDA, 0.001, model)["p"],
        lambda model: sd.count_kmers(sd.sample_records(model, 500, rng=0), 3).to_numpy(),
        lambda model: sd.HMM([model, EVEN]).log_likelihood(LAMBDA),
        lambda model: sd.SiteModel.fit([b"ACG", b"ATG"]).score_bits([b"ACG"], model),
    ],
)
def test_any_sequence_model_will_do(use):
    np.testing.assert_allclose(use(Copy()), use(CHAIN), 1e-12)


def test_a_users_model_is_checked():
    class Short(Copy):
        def transitions_by_order(self, stationary=False, *, threads=None):
            return [CHAIN.transitions]

    with pytest.raises(sd.InputError, match="shapes"):
        sd.classify(READS, [Short(), EVEN])
    with pytest.raises(sd.InputError, match="Die of letters"):
        sd.classify(READS, [sd.Die(np.full(16, 1 / 16), k=2), EVEN])


def test_a_file_named_bed_is_bed(cli, tmp_path):
    sd.write_motifs(MOTIF, motifs := tmp_path / "motif.meme")
    sd.write_table(sd.scan_batches(motifs, LAMBDA, 1e-3), path := tmp_path / "hits.bed")
    assert path.read_text() == cli("scan", motifs, LAMBDA, "-p", 1e-3, "--bed").stdout != ""
    with pytest.raises(sd.InputError, match="BED begins with"):
        sd.write_table(sd.classify(READS, [CHAIN, EVEN]), path)
    with pytest.raises(sd.InputError, match="tab-separated"):
        sd.write_table(sd.Table(x=[1]), tmp_path / "table.csv")
