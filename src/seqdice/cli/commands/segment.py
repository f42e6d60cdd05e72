"""Divide sequences among the states of a hidden Markov model, as BED.

Examples:
  seqdice segment genome.fa --states 2 --posterior track.bedGraph --plot genome.png > states.bed
  seqdice segment genome.fa --model host.npz phage.npz --mean-length 30000
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from seqdice.alphabet import DNA
from seqdice.cli import options
from seqdice.cli.output import (
    check_output,
    check_plot,
    format_named_by,
    names_archive,
    write_chunks,
    write_plot,
    write_table,
)
from seqdice.errors import InputError
from seqdice.hidden.hmm import HMM, MIN_GAP
from seqdice.io.archive import load
from seqdice.io.formats.tsv import tsv_chunks
from seqdice.io.sequences.by_function import HeldRecords
from seqdice.markov.background import read_model
from seqdice.markov.model import MarkovModel
from seqdice.table import Table


def configure(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "-n",
        "--states",
        type=options.auto_or(options.at_least(1)),
        metavar="N",
        help="or auto (default: 2)",
    )
    what.add_argument(
        "--model",
        nargs="+",
        action="extend",
        metavar="MODEL",
        help="fit nothing: a saved HMM, or a Markov model for each state",
    )
    parser.add_argument(
        "--mean-length",
        type=options.amount,
        default=10_000,
        metavar="L",
        help="of a segment, with Markov models (default: 10000)",
    )
    parser.add_argument(
        "--min-gap",
        type=options.at_least(1),
        default=MIN_GAP,
        metavar="N",
        help=f"leave out runs of N ambiguous letters or more (default: {MIN_GAP})",
    )
    parser.add_argument(
        "--posterior", metavar="FILE", help="write one state's posterior as bedGraph"
    )
    parser.add_argument(
        "--state",
        type=options.at_least(0),
        metavar="N",
        help="that state, from 0 (default: the last)",
    )
    parser.add_argument(
        "--window",
        type=options.at_least(1),
        default=100,
        metavar="W",
        help="that the posterior is averaged over (default: 100)",
    )
    options.add_em(parser, order=0)
    options.add_sequences(parser)
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "the path and the posterior")


def _given_model(args: Namespace) -> HMM:
    if len(args.model) == 1:
        if not isinstance(model := load(args.model[0], HMM, MarkovModel), HMM):
            raise InputError(f"{args.model[0]} is one Markov model; give one for each state.")
        return model
    return HMM(list(map(read_model, args.model)), mean_length=args.mean_length)


def _check_state(args: Namespace, states: int | str) -> None:
    if isinstance(states, int) and (args.state or 0) >= states:
        raise InputError(
            f"There is no state {args.state}: the model has {states}, numbered from 0."
        )


def run(args: Namespace) -> None:
    if args.model:
        options.refuse(args, "--model", *options.EM_OPTIONS, "seed", "alphabet")
    if len(args.model or []) < 2:
        options.refuse(args, "a fitted HMM, which learns its lengths", "mean_length")
    if not args.posterior:
        options.refuse(args, "a run without --posterior", "state")
    inputs = args.files + (args.model or [])
    check_output(args.output, inputs, writes="BED")
    check_output(args.posterior, inputs, saves=False, writes="BED")
    if format_named_by(args.posterior) == "JSON":
        raise InputError(f"{args.posterior}: the posterior is written as bedGraph.")
    check_plot(args, inputs)
    if args.posterior and Path(args.posterior).resolve() in [
        Path(own or "-").resolve() for own in (args.output, args.plot)
    ]:
        raise InputError(f"{args.posterior} cannot hold both the posterior and another result.")
    model, source, track = args.model and _given_model(args), args.files, None
    _check_state(args, len(model.models) if model else args.states or 2)
    with options.reading(args) as reading:
        if args.posterior or args.plot or not model:  # several passes, and a pipe allows one
            alphabet = model.alphabet if model else args.alphabet or DNA
            source = HeldRecords.read(source, alphabet, **reading)
        model = model or HMM.fit(
            source,
            args.states or 2,
            alphabet=alphabet,
            threads=args.threads,
            **options.em_settings(args),
        )
        _check_state(args, states := len(model.models))
        segments = model.segment(source, args.min_gap, **reading)
        if args.posterior or args.plot:
            track = model.track(source, args.window, args.min_gap, **reading)
    write_plot(args.plot, "segments", segments, track)
    if args.posterior and track is not None:
        columns = [*track.columns[:3], f"p{states - 1 if args.state is None else args.state}"]
        write_chunks(
            tsv_chunks([Table(**{name: track[name] for name in columns})], True), args.posterior
        )
    if names_archive(args.output):
        model.save(args.output)
    write_table(args, [segments], bed=True)

    lengths = segments["stop"] - segments["start"]
    summary = Table(
        state=np.arange(states),
        segments=np.bincount(segments["state"], minlength=states),
        positions=np.bincount(segments["state"], lengths, states).astype(np.int64),
    )
    print(
        *filter(None, [model.fitted and model.fitted.summary(), summary.to_text()]),
        sep="\n",
        file=sys.stderr,
    )
