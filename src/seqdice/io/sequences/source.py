"""The one sequence reader: any source in, and a kernel's results out, in order."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from copy import copy
from functools import partial, reduce
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from numpy.typing import NDArray

from seqdice.alphabet import DNA, Alphabet, as_alphabet
from seqdice.errors import InputError
from seqdice.io.archive import Saveable
from seqdice.io.sequences.blocks import Block, Coding, Part
from seqdice.io.sequences.in_memory import DecodedRecords
from seqdice.io.sequences.inputs import Inputs
from seqdice.io.sequences.many_files import gathered, interleaved_parts, raise_first_fault
from seqdice.io.sequences.records import Located, Place, whole_records
from seqdice.io.sequences.shares import Share, shares_of, with_starts
from seqdice.io.sequences.windows import WindowRows, WindowStatistic
from seqdice.io.streams import NEEDS_FILES, FilePath, display_name, file_size, shared_path
from seqdice.io.temporary import Spool, existing_folder
from seqdice.machine import memory_limit, require_memory
from seqdice.parallel import Progress, Workers, remote_map, thread_count
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.io.sequences.coordinates import Origins

Result = TypeVar("Result")
Batch = TypeVar("Batch", Table, NDArray[Any])

_BYTES_OF_A_NAME = 32  # on average, since rows may share one


class Sequences:
    """A source of sequences, with the options for reading it.

    Every function that takes sequences takes these sources and options, so you need this class
    only to give the options once, or for `held`. An option of the call overrides the one here,
    but cannot turn `skip_masked` off. Its other methods serve this package, and may change.

    Parameters
    ----------
    source : sequences
        A `str` or `Path` names a file, perhaps compressed: FASTA, FASTQ, GenBank, EMBL, GFF3, 2bit,
        BAM, SAM, CRAM or an NCBI Datasets zip. ``"-"`` is standard input.
        A sequence in memory is `bytes`, anything that seqdice returns as sequence, or a
        record of Biopython, scikit-bio, dnaio or pysam. A mapping gives names to sequences. A list
        or an iterator, such as ``Path.glob``, may hold any of these, and (name, sequence) pairs.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA, unless seqdice made the sequences and so knows better.
    skip_masked : bool
        Whether lower case breaks words, as an ambiguous letter does.
    threads : int, optional
        The default is every core that this process may use. Results do not depend on it.
    max_memory : int, optional
        In bytes. Counts that need more go to `temp_dir`, and any other job that does is refused.
        The default is what this process may use, and half of that for counts.
    progress : callable, optional
        Called as ``progress(done, total)``: in bytes while input is read, with a total of None if
        that is unknown, and in steps out of `max_iterations` while a fit iterates.
    executor : concurrent.futures.Executor, optional
        Shares the files among its workers, which must see them at the same paths. `max_memory` and
        `threads`, by default 1, are then for each task. A task's rows come back whole, so batches
        no longer bound the memory.
    temp_dir : str or Path, optional
        For temporary files; an executor's workers must share it. The default is ``TMPDIR``.
    genome_coordinates : bool, optional
        Whether hits, segments and windows are placed in the genome that the records were cut from.
        By default they are for `regions`. With True, other records go by their names, which must
        be ``record:start-stop`` as bedtools or samtools writes it.

    Examples
    --------
    >>> from seqdice import count_kmers
    >>> peptides = Sequences({"a": "MKVlaa", "b": "MKW"}, "protein", skip_masked=True)
    >>> count_kmers(peptides, 2).total
    4
    """

    skip_masked = False
    threads: int | None = None
    max_memory: int | None = None
    progress: Progress | None = None
    executor: Executor | None = None
    temp_dir: FilePath | None = None
    genome_coordinates: bool | None = None
    origins: "Origins | None" = None  # of regions
    origin_notes: set[str]  # those given so far, since a job may place several results
    _chosen: Alphabet | None = None
    _is_held = False
    _start = Place()  # elsewhere only for a share

    def __init__(
        self,
        source: "Source | Saveable",
        alphabet: str | Alphabet | None = None,
        *,
        skip_masked: bool = False,
        threads: int | None = None,
        max_memory: int | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
        temp_dir: FilePath | None = None,
        genome_coordinates: bool | None = None,
    ) -> None:
        if isinstance(source, Sequences):
            vars(self).update(vars(source))
        else:
            self._inputs = Inputs(source)
            self._name = self._inputs.name
            self._made_in = self._inputs.alphabets
        if alphabet is not None:
            self._choose(as_alphabet(alphabet))
        if skip_masked:
            if self._is_held and not self.skip_masked:
                raise InputError("Held sequences do not remember case: skip masked letters first.")
            self.skip_masked = True
        self.threads = self.threads if threads is None else thread_count(threads)
        self.max_memory = self.max_memory if max_memory is None else memory_limit(max_memory)
        self.progress = self.progress if progress is None else progress
        self.executor = self.executor if executor is None else executor
        self.temp_dir = self.temp_dir if temp_dir is None else existing_folder(temp_dir)
        if genome_coordinates is not None:
            self.genome_coordinates = bool(genome_coordinates)

    def _choose(self, alphabet: Alphabet) -> None:
        """It must agree with an earlier choice, and have every letter of a sample or a shuffle."""
        others = [made for made in self._made_in if not set(made.letters) <= set(alphabet.codes)]
        if self._chosen and not self._chosen.reads_like(alphabet):
            others = [self._chosen]
        if others:
            raise InputError(f"{self.name} is {others[0]}, and this needs {alphabet}.")
        self._chosen = alphabet

    def __repr__(self) -> str:
        return f"<Sequences of {self.alphabet}: {self.name}>"

    @property
    def alphabet(self) -> Alphabet:
        """What the sequences are read as."""
        return self.known_alphabet or DNA

    def held(self) -> "Sequences":
        """Read the sequences now and keep them, at a byte a position, for any number of passes.

        Returns
        -------
        Sequences
            The same records and options. A pipe or an iterator can now be used again and again.
            Case is forgotten, apart from letters that were skipped as masked.
        """
        if self._is_held:
            return self
        kept = []
        size = 0
        with Workers(self.threads) as workers:
            for block in self.whole_records(workers):
                size += len(block.codes)
                working = 4 * len(block.codes)  # what a pass needs beside the record itself
                self.require_memory(size + working, f"Holding {size:,} positions or more")
                kept.append(block)
        return self.changed(_inputs=Inputs(DecodedRecords(kept, self.coding())), _is_held=True)

    # The rest is for the models of this package.

    @property
    def name(self) -> str:
        """The source's name in a message."""
        return self._name

    @property
    def inputs(self) -> Inputs:
        return self._inputs

    @property
    def known_alphabet(self) -> Alphabet | None:
        """`alphabet`, unless that is only the default."""
        if self._chosen or not self._made_in:
            return self._chosen
        first, *others = sorted(self._made_in, key=str)
        if not all(map(first.reads_like, others)):
            raise InputError(
                f"{self.name} mixes {first} and {others[-1]}. Say which, with alphabet=."
            )
        return first

    def changed(self, **attributes: Any) -> Self:
        """A copy with these attributes, which are not checked."""
        vars(other := copy(self)).update(attributes)
        return other

    def verbatim(self, symbols: str) -> Self:
        """Read with a code of its own for each letter in either case, and for each of `symbols`."""
        letters = string.ascii_letters + symbols
        if known := self.known_alphabet:
            letters += known.letters + known.ambiguous
        return self.changed(_chosen=Alphabet("".join(dict.fromkeys(letters))), skip_masked=False)

    def coding(self, overlap: int = 0, marks_u: bool = False) -> Coding:
        return Coding(self.alphabet, self.skip_masked, overlap, marks_u)

    def require_memory(self, needed: int, what: str) -> None:
        require_memory(needed, what, self.max_memory)

    def require_one_process(self) -> None:
        if self.executor is not None:
            raise InputError("This job runs in one process, and cannot use an executor.")

    def kept(self, batches: Iterable[Batch], what: str) -> list[Batch]:
        """A list of tables or arrays, unless they and their join outgrow the memory on the way."""
        kept = []
        rows = size = 0
        limit = memory_limit(self.max_memory)
        for batch in batches:
            kept.append(batch)
            rows += len(batch)
            for column in batch.to_dict().values() if isinstance(batch, Table) else [batch]:
                size += 2 * column.nbytes + (
                    _BYTES_OF_A_NAME * len(column) if column.dtype == object else 0
                )
            if size > limit:
                self.require_memory(size, f"{what}, with {rows:,} rows or more,")
        return kept

    @contextmanager
    def replayable(self) -> Iterator[Self]:
        """For several passes. What cannot be read again is first copied to a temporary file."""
        if self.executor is not None or self._inputs.can_be_read_again:
            yield self
            return
        with Spool[Block](self.temp_dir) as spool, Workers(self.threads) as workers:
            for block in self.blocks(self.coding(), workers):
                spool.keep(block)
            yield self.changed(_inputs=Inputs(DecodedRecords(spool, self.coding())))

    # In this process.

    def map_blocks(
        self,
        kernel: Callable[[Block], Result],
        coding: Coding,
        workers: Workers,
        in_order: bool = True,
    ) -> Iterator[Result]:
        """Run `kernel` on every block, in several threads, and yield its results.

        Where blocks begin and end does not depend on the number of threads. A job whose result is
        exact in any order can do without `in_order`, and then has several files inflated at once.
        """
        self.require_one_process()

        def run(part: Part) -> tuple[list[Result], int]:
            with_codes = (block for block in part.blocks(coding) if len(block.codes) > block.lead)
            return list(map(kernel, with_codes)), part.size

        total = self._inputs.stored_size()
        files = self._inputs.files
        has_only_files = 1 < len(files) == len(self._inputs.known)
        may_interleave = has_only_files and not in_order and workers.threads > 1
        at_once = may_interleave and self._inputs.can_be_read_again
        parts = (
            interleaved_parts(files, coding, workers)
            if at_once
            else self._inputs.parts(coding, workers, self.max_memory)
        )
        done = 0
        try:
            for results, size in workers.map(run, gathered(parts)):
                yield from results
                done += size
                if self.progress is not None:
                    self.progress(done, total)
        except InputError:
            if at_once:
                raise_first_fault(files, coding)
            raise

    def blocks(self, coding: Coding, workers: Workers, in_order: bool = True) -> Iterator[Block]:
        return self.map_blocks(lambda block: block, coding, workers, in_order)

    def located_blocks(self, overlap: int, workers: Workers) -> Iterator[Located]:
        """Threads decode the blocks. Only here, in order, does it show where each one lies."""
        place = self._start
        with_extent = self.map_blocks(
            lambda block: (block, Place.across(block)), self.coding(overlap), workers
        )
        for block, extent in with_extent:
            yield Located.of(block, place)
            place = place.then(extent)

    def whole_records(self, workers: Workers, coding: Coding | None = None) -> Iterator[Block]:
        """Blocks of whole records. Only a caller that gives a `coding` may change their codes."""
        if coding is None and self._is_held:
            (held,) = self._inputs.known
            if held.coding.alphabet.reads_like(self.alphabet):
                return iter(held.blocks)
        blocks = self.blocks(coding or self.coding(), workers)
        return self.not_empty(whole_records(blocks, self.max_memory))

    def not_empty(self, results: Iterator[Result]) -> Iterator[Result]:
        """For results of which every block gives some."""
        try:
            yield next(results)
        except StopIteration:
            raise InputError(f"{self.name}: there are no sequences.") from None
        yield from results

    # Here, or on an executor's workers.

    def by_window(self, statistic: WindowStatistic) -> Iterator[WindowRows]:
        """The statistic of each record or window, in batches, of which there is at least one."""
        return statistic.finished(self.distribute(partial(_window_batches, statistic)))

    def distribute(self, job: Callable[["Sequences"], Iterator[Result]]) -> Iterator[Result]:
        """The results of `job`, which gives some for each of the `located_blocks` that it gets.

        It is called once with the whole input, or by an executor's workers with each share of it.
        """
        if self.executor is None:
            return self.not_empty(job(self))
        extents_of = partial(self.changed(progress=None)._on_workers, _extent)
        results = self._on_workers(partial(_listed, job), with_starts(self.shares(), extents_of))
        return self.not_empty(chain.from_iterable(results))

    def map_shares(self, job: Callable[["Sequences"], Result]) -> Iterator[Result]:
        """The result of `job` for each share, on the executor. Shares do not know their places."""
        return self._on_workers(job, self.shares())

    def map_files(self, job: Callable[["Sequences"], Result]) -> Iterator[Result]:
        """The result of `job` for each file of a source that has nothing else."""
        if self.executor is not None:
            return self._on_workers(job, self.shares(whole_files=True))
        files = [Share([path], file_size(path) or 0, Place()) for path in self._inputs.files]
        return self._reported(map(job, map(self._of_share, files)), files)

    def of_file(self, path: FilePath) -> Self:
        """What this source has of one of its `separate_files`."""
        return self.changed(_inputs=self._inputs.of_share([path]), _name=display_name(path))

    def shares(self, whole_files: bool = False) -> list[Share]:
        """The tasks of an executor, which can read nothing but files."""
        if self.origins is not None:
            raise InputError("Regions are taken in one process. Leave out the executor.")
        if (files := self._inputs.only_files()) is None:
            raise InputError(NEEDS_FILES)
        return shares_of(list(map(shared_path, files)), whole_files)

    def _on_workers(
        self, job: Callable[["Sequences"], Result], shares: list[Share]
    ) -> Iterator[Result]:
        assert self.executor is not None
        remote = self.changed(executor=None, threads=self.threads or 1)
        tasks = map(remote._of_share, shares)
        return self._reported(remote_map(self.executor, job, tasks), shares)

    def _of_share(self, share: Share) -> Self:
        inputs = self._inputs.of_share(share.inputs)
        return self.changed(_inputs=inputs, _start=share.start, progress=None)

    def _reported(self, results: Iterator[Result], shares: list[Share]) -> Iterator[Result]:
        total = sum(share.size for share in shares)
        done = 0
        for result, share in zip(results, shares, strict=True):
            yield result
            done += share.size
            if self.progress is not None:
                self.progress(done, total)


def _listed(job: Callable[[Sequences], Iterator[Result]], share: Sequences) -> list[Result]:
    return list(job(share))


def _extent(share: Sequences) -> Place:
    with Workers(share.threads) as workers:
        return reduce(Place.then, share.map_blocks(Place.across, share.coding(), workers), Place())


def _window_batches(statistic: WindowStatistic, sequences: Sequences) -> Iterator[Any]:
    with Workers(sequences.threads) as workers:
        located = sequences.located_blocks(statistic.overlap, workers)
        parts = chain.from_iterable(map(statistic.parts, located))
        # A quick kernel takes little longer than handing it to a thread, so a task has three.
        threes = iter(lambda: list(islice(parts, 3)), [])
        for batches in workers.map(lambda three: list(map(statistic.batch_of, three)), threes):
            yield from batches


Source = Sequences | FilePath | bytes | Mapping[str, Any] | Iterable[Any]
"""Whatever `Sequences` takes."""
