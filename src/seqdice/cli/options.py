"""Options that mean the same in every command."""

import inspect
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import seqdice as sd
from seqdice.alphabet import NAMED, Alphabet
from seqdice.checks import fraction, non_negative
from seqdice.errors import InputError

Value = TypeVar("Value")


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"{text!r} is not a whole number, {least} or more")
        return int(text)

    return parse


def amount(text: str) -> float:
    try:
        return non_negative(float(text), "")
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, 0 or more") from None


def probability(text: str) -> float:
    try:
        return fraction(float(text), "")
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number between 0 and 1") from None


def memory(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+\.?\d*(?:e\d\d?)?) ?([kmgt]?)(i?)b?", text.lower())):
        raise ArgumentTypeError(f"{text!r} is not a size such as 500M or 8G")
    number, unit, is_binary = match.groups()
    if not unit and float(number) < 1e6:
        raise ArgumentTypeError(f"{text!r} bytes is very little; give a unit, as in {number}M")
    power = ["", "k", "m", "g", "t"].index(unit)
    return max(1, int(float(number) * (1024 if is_binary else 1000) ** power))


def auto_or(parse: Callable[[str], Value]) -> Callable[[str], Value | Literal["auto"]]:
    return lambda text: "auto" if text == "auto" else parse(text)


def alphabet(text: str) -> Alphabet:
    if text.lower() == "auto":
        raise ArgumentTypeError(
            "only alignments are guessed; use dna, rna, protein, or the letters"
        )
    try:
        return NAMED.get(text.lower()) or Alphabet(text)
    except InputError as error:
        raise ArgumentTypeError(f"use dna, rna, protein, or the letters. {error}") from None


def default_of(function: Callable[..., Any], parameter: str) -> Any:
    """The library's default, so that a command does not have to repeat it."""
    return inspect.signature(function).parameters[parameter].default


def picked(item: object, *names: str) -> dict[str, Any]:
    """These attributes, by name."""
    return {name: getattr(item, name) for name in names}


def refuse(args: Namespace, reason: str, *names: str) -> None:
    """Fail if one of these options was given, since with `reason` it would do nothing."""
    for name in names:
        if getattr(args, name) != args.parser.get_default(name):
            args.parser.error(f"--{name.replace('_', '-')} does not apply to {reason}")


def add_whole_number(
    parser: Any, flags: str, help: str, default: int | None = None, least: int = 1, **more: Any
) -> None:
    """Add to a parser or a group an option with `flags` such as "-m --order"."""
    help += "" if default is None else f" (default: {default})"
    parser.add_argument(
        *flags.split(), type=at_least(least), default=default, metavar="N", help=help, **more
    )


def add_amount(
    parser: Any, flags: str, metavar: str, help: str, default: float | None = None
) -> None:
    """`add_whole_number` for any number from 0 up."""
    help += "" if default is None else f" (default: {default:g})"
    parser.add_argument(*flags.split(), type=amount, default=default, metavar=metavar, help=help)


def add_shared_k(parser: ArgumentParser) -> None:
    """For a command that takes sequences and counts alike."""
    add_whole_number(parser, "-k", "the word length (default: that of the counts, or else 21)")


def add_strand(
    parser: ArgumentParser, help: str = "default: forward", canonical: bool = False
) -> None:
    choices = ["forward", "canonical", "both"] if canonical else ["forward", "both"]
    parser.add_argument("--strand", choices=choices, help=help)


def add_sequences(
    parser: ArgumentParser, also: str = "", with_alphabet: bool = True, on_cluster: bool = True
) -> None:
    """The files and the options that `sources.reading` hands to the library."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help=f"FASTA, FASTQ, GenBank, 2bit, BAM or the like, perhaps compressed{also}; "
        "- is standard input",
    )
    if with_alphabet:
        add_alphabet(parser)
    add_skip_masked(parser)
    add_regions(parser)
    add_threads(parser)
    add_max_memory(parser)
    if on_cluster:
        add_scheduler(parser)
        add_temp_dir(parser, "for temporary files; a cluster must share it")


def add_motifs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "motifs",
        metavar="MOTIFS",
        help="MEME, JASPAR, HOMER, TRANSFAC, CIS-BP, HOCOMOCO or a saved profile",
    )


def add_temp_dir(parser: ArgumentParser, help: str = "for temporary files") -> None:
    parser.add_argument("--temp-dir", metavar="DIR", help=help)


def add_alphabet(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--alphabet", type=alphabet, help="dna (default), rna, protein, or letters such as HT"
    )


def add_skip_masked(parser: ArgumentParser) -> None:
    parser.add_argument("--skip-masked", action="store_true", help="let lower case break words")


def add_regions(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--regions", metavar="FILE", help="read only these: BED, narrowPeak, GFF3, GTF or GenBank"
    )
    add_whole_number(
        parser, "--region-width", "take N positions about each region's summit, or else its middle"
    )
    parser.add_argument(
        "--feature",
        metavar="TYPE",
        help="read only features such as CDS, from --regions or else the file's own",
    )


def add_coordinates(parser: ArgumentParser) -> None:
    """For a command whose results have positions."""
    parser.add_argument(
        "--genome-coordinates",
        action=BooleanOptionalAction,
        help="place results in the genome: the default for regions, and otherwise by names such "
        "as chr1:100-200 from bedtools or samtools",
    )


def add_control(parser: ArgumentParser, help: str) -> None:
    parser.add_argument(
        "--control", metavar="FILE", help=f"{help}; --regions does not apply to them"
    )
    parser.add_argument(
        "--control-regions",
        metavar="FILE",
        help="compare with these regions of --control, or else of FILE; --region-width applies",
    )


def add_alignment(parser: ArgumentParser, weights: str) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="Stockholm, A2M, Clustal, PHYLIP, aligned FASTA, or a site a line",
    )
    add_auto_alphabet(parser)
    add_amount(
        parser,
        "--occupancy",
        "SHARE",
        "keep the columns this full (default: those that the file marks, or else 0.5)",
    )
    parser.add_argument(
        "--weights",
        choices=["auto", "none", "position", "identity"],
        default=weights,
        help=f"of the sequences; auto is by position as far as rows have gaps (default: {weights})",
    )
    add_amount(
        parser,
        "--identity",
        "SHARE",
        "for --weights identity",
        default_of(sd.Profile.fit, "identity"),
    )
    add_threads(parser)


def add_auto_alphabet(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--alphabet",
        type=auto_or(alphabet),
        default="auto",
        help="auto (default), dna, rna, protein, or letters such as HT",
    )


def add_max_iterations(parser: ArgumentParser, fit: Callable[..., Any]) -> None:
    add_whole_number(
        parser, "--max-iterations", "the most steps", default_of(fit, "max_iterations")
    )


def add_em(parser: ArgumentParser, fit: Callable[..., Any]) -> None:
    """With the defaults of the function `fit`."""
    order = default_of(fit, "order")
    add_whole_number(parser, "-m --order", "of each chain", order, least=0)
    parser.add_argument(
        "--method", choices=["point", "variational"], help="default: point, or variational for auto"
    )
    add_amount(parser, "--pseudocount", "C", "default: 0.5")
    add_whole_number(parser, "--starts", "how many starts to try")
    add_whole_number(parser, "--seed", "of the starts", 0, least=0)
    add_max_iterations(parser, fit)


EM_OPTIONS = "order", "method", "pseudocount", "starts", "max_iterations"


def em_settings(args: Namespace) -> dict[str, Any]:
    given = {name: value for name, value in picked(args, *EM_OPTIONS).items() if value is not None}
    return given | {"rng": args.seed}


def word_list(text: str) -> list[str]:
    """A comma between digits may be a decimal mark, and a word may have a comma of its own."""
    return list(dict.fromkeys([text, *re.split(r"(?<!\d),|,(?!\d)", text)]))


def add_table_reading(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--missing",
        action="extend",
        type=word_list,
        metavar="WORDS",
        help="that mark a missing value, with commas between, such as Undetermined,-999; "
        "'' keeps NA as a label",
    )
    parser.add_argument(
        "--decimal", choices=".,", metavar="MARK", help=". or , where the table leaves it open"
    )
    parser.add_argument(
        "--sheet", help="of a workbook (default: the first visible one with the columns)"
    )


def add_level(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--level", type=probability, default=0.95, help="of intervals (default: 0.95)"
    )


def add_replicates(parser: Any) -> None:
    add_whole_number(parser, "--replicates", "each reading is the mean of so many (default: 1)")


def add_penalty(parser: ArgumentParser, fit: Callable[..., Any], shown: str) -> None:
    """With the defaults of the function `fit`. `shown` stands for that of the penalty."""
    parser.add_argument(
        "--penalty",
        type=amount,
        default=default_of(fit, "penalty"),
        metavar="L",
        help=f"on the couplings' squares (default: {shown})",
    )
    add_max_iterations(parser, fit)


def add_threads(parser: ArgumentParser) -> None:
    add_whole_number(parser, "-t --threads", "default: the usable cores")


def add_output(parser: ArgumentParser, saves: str = "", json: bool = True) -> None:
    archive = f"; FILE.npz saves {saves}" if saves else ""
    parser.add_argument("-o", "--output", metavar="FILE", help=f"write to FILE{archive}")
    if json:
        parser.add_argument("--json", action="store_true", help="write JSON")


def add_max_memory(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-memory",
        type=memory,
        metavar="SIZE",
        help="such as 500M or 8G; counts that need more go to disk, and other jobs are refused",
    )


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster that shares these files"
    )


def add_seed(parser: ArgumentParser) -> None:
    add_whole_number(parser, "--seed", "the same seed gives the same output", least=0)


def add_plot(parser: ArgumentParser, subject: str) -> None:
    parser.add_argument("--plot", metavar="FILE", help=f"draw {subject}; .png, .svg or .pdf")
