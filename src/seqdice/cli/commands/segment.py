"""Divide sequences among the states of a hidden Markov model, as BED.

Examples:
  seqdice segment genome.fa --states 2 --posterior track.bedGraph --plot genome.png > states.bed
  seqdice segment genome.fa --labels islands.bed --order 1 -o islands.npz
  seqdice segment genome.fa --model host.npz phage.npz --mean-length 30000
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "-n",
        "--states",
        type=options.auto_or(options.at_least(1)),
        metavar="N",
        help="or auto (default: 2, or one more than there are --labels)",
    )
    what.add_argument(
        "--model",
        nargs="+",
        action="extend",
        metavar="MODEL",
        help="fit nothing: a saved HMM, or a Markov model for each state",
    )
    parser.add_argument(
        "--labels",
        action="append",
        metavar="BED",
        help="learn a state from these regions, or from their --feature; repeat it for more. They "
        "are the last states",
    )
    parser.add_argument("--refine", action="store_true", help="go on from the labels by EM")
    options.add_amount(parser, "--mean-length", "L", "of a segment, with Markov models", 10_000)
    options.add_whole_number(
        parser,
        "--min-gap",
        "leave out stretches of N ambiguous letters or more",
        options.default_of(sd.HMM.segment, "min_gap"),
    )
    parser.add_argument(
        "--posterior", metavar="FILE", help="write one state's posterior as bedGraph"
    )
    options.add_whole_number(parser, "--state", "that state, from 0 (default: the last)", least=0)
    options.add_whole_number(parser, "--window", "that the posterior is averaged over", 100)
    options.add_strand(
        parser,
        "both: states alike on either strand (default: if forward finds just the strands)",
    )
    options.add_em(parser, sd.HMM.fit)
    options.add_sequences(parser, on_cluster=False)
    options.add_coordinates(parser)
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "the path and the posterior")


def run(args: Namespace) -> None:
    _check_usage(args)
    model = _given_model(args) if args.model else None
    _check_state(args, len(model.models) if model else _states(args))
    needs_track = args.posterior or args.plot
    feature = None
    if args.labels and not args.regions:  # then it is the labels that have features to choose from
        feature, args.feature = args.feature, None
    with sources.reading(args) as reading:
        sequences = sd.Sequences(args.files, model.alphabet if model else args.alphabet, **reading)
        if needs_track or not model:  # several passes, and a pipe allows one
            sequences = sequences.held()
        model = model or _fitted(args, sequences, feature)
        if output.names_archive(args.output):  # first, so that a later fault loses no fit
            model.save(args.output)
        states = len(model.models)
        _check_state(args, states)
        segments = model.segment(sequences, args.min_gap)
        track = model.track(sequences, args.window, args.min_gap) if needs_track else None
    if track is not None and sources.may_overlap(args):
        track = sd.as_bedgraph(track)
    output.write_plot(args.plot, "segments", segments, track)
    if args.posterior and track is not None:
        shown = f"p{states - 1 if args.state is None else args.state}"
        columns = {name: track[name] for name in ("record", "start", "stop", shown)}
        with output.destination(args.posterior) as file:
            sd.write_table(sd.Table(**columns), file, bed=True)
    output.write_table(args, [segments], bed=True)

    if model.fitted:
        output.remark(model.fitted.summary())
    output.remark(_summary(model, segments, has_composition=not args.model))


def _summary(model: sd.HMM, segments: sd.Table, has_composition: bool) -> str:
    """A given chain may have no one composition, and its user knows what it stands for."""
    states, lengths = len(model.models), segments["stop"] - segments["start"]
    columns = {
        "state": np.arange(states),
        "segments": np.bincount(segments["state"], minlength=states),
        "positions": np.bincount(segments["state"], lengths, states).astype(np.int64),
    }
    shares = {}
    if has_composition and model.alphabet.has_strands:
        by_letter = np.transpose([chain.composition() for chain in model.models])
        shares = dict(zip(model.alphabet.letters, by_letter, strict=True))
        shares["GC"] = shares["G"] + shares["C"]
    return sd.Table(**columns, **shares).to_text(**dict.fromkeys(shares, ".1%"))


def _fitted(args: Namespace, sequences: sd.Sequences, feature: str | None) -> sd.HMM:
    settings = options.em_settings(args)
    if args.strand:
        settings["strand"] = args.strand
    if not args.labels:
        return sd.HMM.fit(sequences, _states(args), **settings)
    others = _states(args) - len(args.labels)
    return sd.HMM.from_labels(
        sequences, args.labels, feature=feature, other_states=others, refine=args.refine, **settings
    )


def _states(args: Namespace) -> Any:
    return args.states or (1 + len(args.labels) if args.labels else 2)


def _check_usage(args: Namespace) -> None:
    if args.model:
        options.refuse(args, "--model", *options.EM_OPTIONS, "seed", "alphabet", "strand", "labels")
    if not args.labels:
        options.refuse(args, "a run without --labels", "refine")
    else:
        options.refuse(args, "--labels", "method", "starts")
        if args.states == "auto" or _states(args) <= len(args.labels):
            args.parser.error(
                f"--states must be {len(args.labels) + 1} or more: one for each --labels, and at "
                "least one for the rest"
            )
    if len(args.model or []) < 2:
        options.refuse(args, "a fitted HMM, which learns its lengths", "mean_length")
    if not args.posterior:
        options.refuse(args, "a run without --posterior", "state")
    inputs = args.files + (args.model or args.labels or [])
    output.check(args, inputs, writes="BED", posterior="BED")


def _given_model(args: Namespace) -> sd.HMM:
    if len(args.model) > 1:
        return sd.HMM(list(map(sd.read_background, args.model)), mean_length=args.mean_length)
    model = sd.load(args.model[0], sd.HMM, sd.MarkovModel)
    if not isinstance(model, sd.HMM):
        raise sd.InputError(f"{args.model[0]} is one Markov model; give one for each state.")
    return model


def _check_state(args: Namespace, states: int | str) -> None:
    if isinstance(states, int) and (args.state or 0) >= states:
        raise sd.InputError(
            f"There is no state {args.state}: the model has {states}, numbered from 0."
        )
