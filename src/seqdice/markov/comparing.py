"""Several Markov models on the same sequences, in one pass."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqdice.errors import InputError, whole_number
from seqdice.io.sequences import Source
from seqdice.markov.model import MarkovModel
from seqdice.markov.scoring import Scorer
from seqdice.parallel import Progress
from seqdice.table import Table


def _scorer(models: Sequence[MarkovModel]) -> Scorer:
    if not models or not all(isinstance(model, MarkovModel) for model in models):
        raise InputError("Pass one or more MarkovModels.")
    if len(alphabets := {str(model.alphabet) for model in models}) > 1:
        raise InputError(f"The models differ in alphabet: {', '.join(sorted(alphabets))}.")
    return Scorer(models[0].alphabet, [m.order for m in models], [m._log_table() for m in models])


def record_batches(
    source: Source, models: Mapping[Any, MarkovModel], **reading: Any
) -> Iterator[Table]:
    labels = np.array([*models, ""], object)
    for batch in _scorer(list(models.values())).by_record(source, **reading):
        letters, scores = batch.sums[:, 0].astype(np.int64), batch.sums[:, 1:]
        if len(models) == 1:
            yield Table(record=batch.names, letters=letters, log_likelihood=scores[:, 0])
            continue
        top = scores.max(axis=1)
        undecided = (letters == 0) | np.isinf(top)
        with np.errstate(invalid="ignore"):
            posterior = 1 / np.exp(scores - top[:, None]).sum(axis=1)
        yield Table(
            record=batch.names,
            letters=letters,
            best=labels[np.where(undecided, -1, scores.argmax(axis=1))],
            posterior=np.where(undecided, np.nan, posterior),
            **{f"log_likelihood_{name}": own for name, own in zip(models, scores.T, strict=True)},
        )


def classify(
    source: Source,
    models: Mapping[str, MarkovModel] | Sequence[MarkovModel],
    *,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """For each record: its valid letters, the best model, its posterior, and every log-likelihood.

    The models are equally likely beforehand. Those in a list are named by their places. A record
    that has no valid letter, or is impossible under every model, has "" and NaN.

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
    return Table.joined(record_batches(source, named, **reading))


def window_batches(
    source: Source, model: MarkovModel, other: MarkovModel, window: int, **reading: Any
) -> Iterator[Table]:
    window = min(whole_number(window, "window", 1), 2**60)
    for batch in _scorer([model, other]).by_record(source, window=window, **reading):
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
