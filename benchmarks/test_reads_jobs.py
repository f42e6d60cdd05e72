"""Genome size and assembly quality from reads, as whole commands. No peer is installed for them."""

from harness import SEQDICE, THREADS, cost
from support import real_data


def test_spectrum(note):
    command = [SEQDICE, "spectrum", real_data("reads30.fq"), "-t", THREADS]
    note("`seqdice spectrum`, `reads30.fq`", cost(command))


def test_quality(note, chr20):
    command = [SEQDICE, "quality", chr20, real_data("reads30.fq"), "-t", THREADS]
    note("`seqdice quality`, all of chr20 against `reads30.fq`", cost(command))
