"""Several models on the same sequences, in one pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from seqdice.alphabet import DNA
from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import Options, PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.windows import WHOLE_RECORD, WindowRows
from seqdice.markov.scoring import Scorer, window_scores
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.table import Table
from seqdice.words import Strands, check_tried_strands

Models = Mapping[str, SequenceModel] | Sequence[SequenceModel]


@lists_options
def classify(
    source: Source, models: Models, *, strand: Strands | None = None, **options: Unpack[Options]
) -> Table:
    """For each record: the best of several models, its posterior, and how well it fits.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes.
    models : mapping of names to SequenceModel, or a list
        Two or more, equally likely beforehand. Those in a list are named by their places.
    strand : {"both", "forward"}, optional
        "both", the default for DNA, averages a record's probability over its two orientations.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`.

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
    >>> from seqdice import Die
    >>> at, gc = Die([0.4, 0.1, 0.1, 0.4]), Die([0.1, 0.4, 0.4, 0.1])
    >>> table = classify(b"GCA", {"at": at, "gc": gc})
    >>> table["best"][0], float(table["posterior"][0].round(9))
    ('gc', 0.8)
    """
    if len(_named(models)) < 2:
        raise InputError("Pass two or more models; for one, use model.log_likelihood().")
    sequences = Sequences(source, **options)
    batches = score_batches(sequences, models, strand=strand)
    return Table.joined(sequences.kept(batches, "Unlike score_batches, the table"))


@lists_options
def score_batches(
    source: Source,
    models: Models | SequenceModel,
    *,
    strand: Strands | None = None,
    **options: Unpack[Options],
) -> Iterator[Table]:
    """`classify` a few records at a time, so that memory does not grow with the input.

    Parameters
    ----------
    source, models, strand
        As for `classify`. Here one model will do, and its default strand is "forward".
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`.

    Yields
    ------
    Table
        Consecutive rows, perhaps none. For one model: `record`, `letters` and `log_likelihood`.
    """
    named = _named(models)
    sequences, scorers = _prepared(source, list(named.values()), options)
    if len(named) > 1:
        scorers += [scorer.of_independent_letters() for scorer in scorers]
        strand = strand or ("both" if sequences.alphabet == DNA else "forward")
    check_tried_strands(strand or "forward", sequences.alphabet)
    if strand == "both":
        scorers += [scorer.of_other_strand() for scorer in scorers]

    def table_of(rows: WindowRows) -> Table:
        letters, scores = rows.values[:, 0].astype(np.int64), rows.values[:, 1:]
        if strand == "both":
            forward, reverse = np.split(scores, 2, axis=1)
            scores = np.logaddexp(forward, reverse) - math.log(2)
        if len(named) == 1:
            return Table(record=rows.names, letters=letters, log_likelihood=scores[:, 0])
        return Table(record=rows.names, letters=letters, **_verdicts(list(named), letters, scores))

    return map(table_of, window_scores(scorers, sequences))


def _verdicts(names: list[Any], letters: Any, all_scores: Floats) -> dict[str, Any]:
    """The columns of `classify`, from the scores under each model and then under its order 0."""
    scores, independent = np.split(all_scores, 2, axis=1)
    best, top = scores.argmax(axis=1), scores.max(axis=1)
    undecided = (letters == 0) | np.isinf(top)
    with np.errstate(invalid="ignore"):
        posterior = 1 / np.exp(scores - top[:, None]).sum(axis=1)
        gain = top - independent[np.arange(len(best)), best]
    return {
        "best": np.array([*names, ""], object)[np.where(undecided, -1, best)],
        "posterior": np.where(undecided, np.nan, posterior),
        **{f"log_likelihood_{name}": scores[:, at] for at, name in enumerate(names)},
        "log_gain": np.where(undecided, np.nan, gain),
    }


@lists_options
def log_odds(
    source: Source,
    model: SequenceModel,
    other: SequenceModel,
    window: int,
    **options: Unpack[PlacedOptions],
) -> Table:
    """ln P(window | model) − ln P(window | other), for consecutive windows with a valid letter.

    A window's first letters keep their context, so a record's windows add up to its log-odds.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes. The strand is scored as it is written.
    model, other : SequenceModel
        Over one alphabet.
    window : int
        In positions. A record's last window may be shorter.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Returns
    -------
    Table
        `record`, `start` and `stop`, from 0 and half open, and `log_odds` in nats.
    """
    sequences = Sequences(source, **options)
    batches = log_odds_batches(sequences, model, other, window)
    return Table.joined(sequences.kept(batches, "Unlike log_odds_batches, the table"))


@lists_options
def log_odds_batches(
    source: Source,
    model: SequenceModel,
    other: SequenceModel,
    window: int,
    **options: Unpack[PlacedOptions],
) -> Iterator[Table]:
    """`log_odds` a few windows at a time, so that memory does not grow with the input.

    Parameters
    ----------
    source, model, other, window
        As for `log_odds`.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Yields
    ------
    Table
        Consecutive rows, perhaps none.
    """
    window = min(whole_number(window, "window", 1), WHOLE_RECORD - 1)
    sequences, scorers = _prepared(source, [model, other], options)
    return _window_odds(sequences, scorers, window)


def _window_odds(source: Sequences, scorers: list[Scorer], window: int) -> Iterator[Table]:
    with with_origins(source) as (sequences, origins):
        for rows in window_scores(scorers, sequences, window):
            letters, first, second = rows.values.T
            with np.errstate(invalid="ignore"):  # a window may be impossible under both
                odds = first - second
            table = Table(record=rows.names, start=rows.starts, stop=rows.stops, log_odds=odds)
            yield (table if origins is None else origins.moved(rows.records, table))[letters > 0]


def _named(models: Any) -> Mapping[Any, SequenceModel]:
    if isinstance(models, Mapping):
        return models
    return dict(enumerate([models] if isinstance(models, SequenceModel) else models))


def _prepared(
    source: Source, models: list[SequenceModel], options: Options
) -> tuple[Sequences, list[Scorer]]:
    """The sequences in the models' alphabet, and a scorer for each model."""
    sequences = Sequences(source, **options)
    chains = [Chain.of(model, threads=sequences.threads) for model in models]
    if not chains:
        raise InputError("Pass one or more MarkovModels.")
    if len(alphabets := {str(chain.alphabet) for chain in chains}) > 1:
        raise InputError(f"The models differ in alphabet: {', '.join(sorted(alphabets))}.")
    return Sequences(sequences, chains[0].alphabet), list(map(Scorer.of, chains))
