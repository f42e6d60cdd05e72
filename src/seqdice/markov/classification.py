"""Several Markov models on the same sequences, in one pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqdice.alphabet import DNA, Alphabet
from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.sequences.source import Source
from seqdice.markov.model import MarkovModel
from seqdice.markov.scoring import Scorer, reverse_strand_table
from seqdice.parallel import Progress
from seqdice.table import Table
from seqdice.words import Strands, check_tried_strands


def _common_alphabet(models: Sequence[MarkovModel]) -> Alphabet:
    if not models or not all(isinstance(model, MarkovModel) for model in models):
        raise InputError("Pass one or more MarkovModels.")
    if len(alphabets := {str(model.alphabet) for model in models}) > 1:
        raise InputError(f"The models differ in alphabet: {', '.join(sorted(alphabets))}.")
    return models[0].alphabet


def _record_scores(
    source: Source,
    alphabet: Alphabet,
    orders: list[int],
    tables: list[Floats],
    strand: Strands,
    **reading: Any,
) -> Iterator[tuple[Table, Floats]]:
    """Batches of records with their valid letters, and their log-likelihoods under each table."""
    check_tried_strands(strand, alphabet)
    if strand == "both":
        tables = tables + list(map(reverse_strand_table, tables, orders))
        orders = orders * 2
    for batch in Scorer(alphabet, orders, tables).by_record(source, **reading):
        scores = batch.sums[:, 1:]
        if strand == "both":
            scores = np.logaddexp(*np.split(scores, 2, axis=1)) - math.log(2)
        yield Table(record=batch.names, letters=batch.sums[:, 0].astype(np.int64)), scores


def record_batches(
    source: Source, models: Mapping[Any, MarkovModel], strand: Strands | None, **reading: Any
) -> Iterator[Table]:
    """`classify` in batches; for one model, just its log-likelihoods."""
    alphabet, count = _common_alphabet(list(models.values())), len(models)
    orders = [model.order for model in models.values()]
    tables = [model._log_table(reading.get("threads")) for model in models.values()]
    if count == 1:
        batches = _record_scores(source, alphabet, orders, tables, strand or "forward", **reading)
        for records, scores in batches:
            yield Table(**records.to_dict(), log_likelihood=scores[:, 0])
        return

    # A table begins with the model's order 0, which is its letters taken as independent.
    orders += [0] * count
    tables += [table[: 1 + alphabet.size] for table in tables]
    strand = strand or ("both" if alphabet == DNA else "forward")
    labels = np.array([*models, ""], object)
    for records, both in _record_scores(source, alphabet, orders, tables, strand, **reading):
        scores, independent = np.split(both, 2, axis=1)
        best, top = scores.argmax(axis=1), scores.max(axis=1)
        undecided = (records["letters"] == 0) | np.isinf(top)
        with np.errstate(invalid="ignore"):
            posterior = 1 / np.exp(scores - top[:, None]).sum(axis=1)
            gain = top - independent[np.arange(len(best)), best]
        yield Table(
            **records.to_dict(),
            best=labels[np.where(undecided, -1, best)],
            posterior=np.where(undecided, np.nan, posterior),
            **{f"log_likelihood_{name}": scores[:, at] for at, name in enumerate(models)},
            log_gain=np.where(undecided, np.nan, gain),
        )


def classify(
    source: Source,
    models: Mapping[str, MarkovModel] | Sequence[MarkovModel],
    *,
    strand: Strands | None = None,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """For each record: the best of several models, its posterior, and how well it fits.

    Parameters
    ----------
    source : sequences
    models : mapping of names to MarkovModel, or a list
        Two or more, equally likely beforehand. Those in a list are named by their places.
    strand : "both" or "forward", optional
        "both", the default for DNA, averages a record's probability over its two orientations.
    skip_masked, threads, progress
        As in `count_kmers`.

    Returns
    -------
    Table
        `record`, its valid `letters`, `best`, `posterior`, `log_likelihood_NAME` for each model,
        and `log_gain`. The posterior assumes that one of the models is right. `log_gain` does not:
        it is the best model's log-likelihood less that of independent letters with the same
        model's frequencies, and is usually negative for a record that none of them describes.
        A record that has no valid letter, or is impossible under every model, has "" and NaN.

    Examples
    --------
    >>> at, gc = MarkovModel([[0.4, 0.1, 0.1, 0.4]]), MarkovModel([[0.1, 0.4, 0.4, 0.1]])
    >>> table = classify(b"GCA", {"at": at, "gc": gc})
    >>> table["best"][0], float(table["posterior"][0].round(9))
    ('gc', 0.8)
    """
    named: Mapping[Any, MarkovModel] = (
        models if isinstance(models, Mapping) else dict(enumerate(models))
    )
    if len(named) < 2:
        raise InputError("Pass two or more models; for one, use model.log_likelihood().")
    reading = {"skip_masked": skip_masked, "threads": threads, "progress": progress}
    return Table.joined(record_batches(source, named, strand, **reading))


def window_batches(
    source: Source, model: MarkovModel, other: MarkovModel, window: int, **reading: Any
) -> Iterator[Table]:
    window = min(whole_number(window, "window", 1), 2**60)
    alphabet = _common_alphabet([model, other])
    tables = [chain._log_table(reading.get("threads")) for chain in (model, other)]
    scorer = Scorer(alphabet, [model.order, other.order], tables)
    for batch in scorer.by_record(source, window=window, **reading):
        names, _, starts, stops, sums = batch.rows(batch.sums[:, 0] > 0)
        with np.errstate(invalid="ignore"):
            yield Table(record=names, start=starts, stop=stops, log_odds=sums[:, 1] - sums[:, 2])


def log_odds(
    source: Source,
    model: MarkovModel,
    other: MarkovModel,
    window: int,
    *,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """ln P(window | model) − ln P(window | other), for consecutive windows with a valid letter.

    A window's first letters keep their context, so a record's windows add up to its log-odds.
    """
    reading = {"skip_masked": skip_masked, "threads": threads, "progress": progress}
    return Table.joined(window_batches(source, model, other, window, **reading))
