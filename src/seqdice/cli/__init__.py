"""The command line. Each command is a module with `configure(parser)` and `run(args)`."""

import argparse
import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import seqdice
from seqdice.cli.process import leaving_on_signals, notes_on_stderr
from seqdice.errors import ConvergenceError, InputError, MissingExtraError
from seqdice.notes import printable

_STANDARD_OUTPUT = 1

_TOPICS = {
    "Words and reads": {
        "count": "count the words of k letters",
        "matrix": "count the words of each record, file or window",
        "combine": "intersect, unite or subtract the words of samples",
        "compare": "find each pair of samples' shared words, and their identity",
        "filter": "keep or drop the reads that share words with a table",
        "spectrum": "estimate genome size and heterozygosity from reads",
        "quality": "judge an assembly by the words of its reads",
        "codons": "count codons, and compare those of each amino acid",
    },
    "Markov models": {
        "markov": "fit a Markov model; show its stationary state and entropy rate",
        "background": "write a MEME background file",
        "stationary": "solve a transition matrix or a model for its stationary state",
        "score": "score records, or windows, under one or more Markov models",
        "words": "find words that are more or less frequent than expected",
        "sample": "simulate sequences from a Markov model",
        "shuffle": "shuffle sequences, keeping their k-mer counts",
    },
    "Motifs and alignments": {
        "profile": "fit a profile to an alignment or to sites",
        "scan": "find motifs, with p-values under a Markov background",
        "enrich": "rank known motifs by their enrichment in peaks or promoters",
        "discover": "find the motifs that peaks or promoters share",
        "maxent": "fit a maximum-entropy model to sites, and score sites",
        "couplings": "fit a Potts model to an alignment, and score contacts",
    },
    "Hidden variables": {
        "cluster": "cluster records with a mixture of Markov chains",
        "segment": "segment sequences with a hidden Markov model",
    },
    "Regression": {
        "fit": "fit a formula to a table by least squares",
        "predict": "apply a saved fit to new rows, or read unknowns off its curve",
    },
}
COMMANDS = [name for commands in _TOPICS.values() for name in commands]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"seqdice: error: {message} (see {self.prog} --help)\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:  # import no other command, to start quickly
        command = import_module(f"{__name__}.commands.{argv[0]}")
        parser = _Parser(
            prog=f"seqdice {argv[0]}",
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.configure(parser)
        parser.set_defaults(run=command.run, parser=parser)
        args = parser.parse_intermixed_args(argv[1:])
        _settle_json(args)
        return args

    parser = _Parser(
        prog="seqdice",
        description=str(seqdice.__doc__).partition("\n")[0],
        epilog=_overview(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"seqdice {seqdice.__version__}")
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help="one of those below")
    parser.parse_args(argv or ["--help"])  # which exits, unless a "--" came before the command
    return _parse(argv[1:])


def _overview() -> str:
    sections = [
        "\n".join([f"{topic}:", *(f"  {name:<12}{job}" for name, job in commands.items())])
        for topic, commands in _TOPICS.items()
    ]
    return "\n\n".join([*sections, "Each has its own --help. Example: seqdice markov genome.fa.gz"])


def _settle_json(args: argparse.Namespace) -> None:
    """An output named .json implies --json, and one named for another format rules it out."""
    from seqdice.cli.output import format_named_by

    named = format_named_by(args.output)
    if named == "JSON" and "json" not in args:
        args.parser.error(f"this command does not write JSON, which {args.output} promises")
    if named == "JSON":
        args.json = True
    elif getattr(args, "json", False) and named not in (None, "an archive"):
        args.parser.error(f"--json is not what the name {args.output} promises")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status. The process is left as it was found."""
    if "numpy" not in sys.modules:
        # Our kernels do the heavy work. NumPy's own threads would only go beyond --threads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with leaving_on_signals(), notes_on_stderr():
            args = _parse(sys.argv[1:] if argv is None else argv)
            args.run(args)
    except BrokenPipeError:
        # The reader has what it wanted. Keep the interpreter's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STANDARD_OUTPUT)
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (InputError, ConvergenceError, MissingExtraError) as error:
        return _fail(str(error))
    except ImportError as error:  # as under a tight ulimit -v; the cause is in the last line
        return _fail("cannot load a library: " + str(error).strip().rpartition("\n")[2])
    except MemoryError:
        return _fail("out of memory.")
    except OSError as error:
        if error.errno == errno.ENOMEM:
            return _fail("out of memory.")
        return _fail(f"{error.filename or 'standard output'}: {error.strerror}.")
    return 0


def program() -> NoReturn:
    """`main` as a process of its own."""
    status = main()
    gc.freeze()  # or Python searches all modules for garbage as it leaves: a tenth of a short job
    raise SystemExit(status)


def _fail(message: str) -> int:
    if sys.stderr is not None:
        print(f"seqdice: error: {printable(message)}", file=sys.stderr)
    return 1
