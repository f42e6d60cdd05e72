"""The command line. Each command is a module with `configure(parser)` and `run(args)`."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import seqdice
from seqdice.errors import ConvergenceError, InputError, MissingExtraError

COMMANDS = {
    "count": "count the words of k letters",
    "matrix": "count the words of each record, file or window",
    "markov": "fit a Markov model; show its stationary state and entropy rate",
    "background": "write a MEME background file",
    "stationary": "solve a transition matrix, or a saved model, for its stationary state",
    "score": "score records, or windows, under one or more Markov models",
    "words": "find words that are more or less frequent than a Markov model expects",
    "sample": "simulate sequences from a Markov model",
    "shuffle": "shuffle sequences, keeping their k-mer counts",
    "profile": "fit a profile to an alignment or to sites",
    "scan": "find motifs, with p-values under a Markov background",
    "maxent": "fit a maximum-entropy model to sites, and score sites",
    "couplings": "fit a Potts model to an alignment, and score contacts",
    "cluster": "cluster records with a mixture of Markov chains",
    "segment": "segment sequences with a hidden Markov model",
    "fit": "fit a formula to a table by least squares",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"seqdice: error: {message} (see {self.prog} --help)\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:  # import no other command, to start quickly
        command = import_module(f"{__name__}.{argv[0]}")
        parser = _Parser(
            prog=f"seqdice {argv[0]}",
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.configure(parser)
        parser.set_defaults(run=command.run, parser=parser)
        return parser.parse_intermixed_args(argv[1:])

    parser = _Parser(
        prog="seqdice",
        description=seqdice.__doc__,
        epilog="Example: seqdice markov genome.fa.gz",
    )
    parser.add_argument("--version", action="version", version=f"seqdice {seqdice.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        commands.add_parser(name, help=job)
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    # Leave as on Ctrl-C when a scheduler ends the job, so that temporary files are removed.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Keep the interpreter's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (InputError, ConvergenceError, MissingExtraError) as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename or 'standard output'}: {error.strerror}.")
    except MemoryError:
        return _fail("out of memory.")
    return 0


def _fail(message: str) -> int:
    from seqdice.table import printable

    print(f"seqdice: error: {printable(message)}", file=sys.stderr)
    return 1
