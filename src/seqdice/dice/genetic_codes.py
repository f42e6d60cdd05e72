"""NCBI's genetic codes, as in its file gc.prt."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from seqdice.checks import whole_number
from seqdice.errors import InputError

STOP = "*"
CODONS = ["".join(letters) for letters in product("ACGT", repeat=3)]

_STANDARD = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
# How each differs from the standard code. In 27, 28 and 31 every stop codon is an amino acid too,
# and NCBI lists it as that.
CHANGES: dict[int, dict[str, str]] = {
    1: {},
    2: {"TGA": "W", "ATA": "M", "AGA": STOP, "AGG": STOP},
    3: {"TGA": "W", "ATA": "M", "CTA": "T", "CTC": "T", "CTG": "T", "CTT": "T"},
    4: {"TGA": "W"},
    5: {"TGA": "W", "ATA": "M", "AGA": "S", "AGG": "S"},
    6: {"TAA": "Q", "TAG": "Q"},
    9: {"TGA": "W", "AAA": "N", "AGA": "S", "AGG": "S"},
    10: {"TGA": "C"},
    11: {},
    12: {"CTG": "S"},
    13: {"TGA": "W", "ATA": "M", "AGA": "G", "AGG": "G"},
    14: {"TGA": "W", "TAA": "Y", "AAA": "N", "AGA": "S", "AGG": "S"},
    15: {"TAG": "Q"},
    16: {"TAG": "L"},
    21: {"TGA": "W", "ATA": "M", "AAA": "N", "AGA": "S", "AGG": "S"},
    22: {"TAG": "L", "TCA": STOP},
    23: {"TTA": STOP},
    24: {"TGA": "W", "AGA": "S", "AGG": "K"},
    25: {"TGA": "G"},
    26: {"CTG": "A"},
    27: {"TAA": "Q", "TAG": "Q", "TGA": "W"},
    28: {"TAA": "Q", "TAG": "Q", "TGA": "W"},
    29: {"TAA": "Y", "TAG": "Y"},
    30: {"TAA": "E", "TAG": "E"},
    31: {"TAA": "E", "TAG": "E", "TGA": "W"},
    32: {"TAG": "W"},
    33: {"TGA": "W", "TAA": "Y", "AGA": "S", "AGG": "K"},
}


def amino_acids_of(genetic_code: int) -> NDArray[np.str_]:
    """The letter of each of CODONS, or STOP."""
    if whole_number(genetic_code, "genetic_code", 1) not in CHANGES:
        known = ", ".join(map(str, CHANGES))
        raise InputError(f"NCBI has no genetic code {genetic_code}. It has {known}.")
    standard = dict(zip(CODONS, _STANDARD, strict=True))
    return np.array(list((standard | CHANGES[genetic_code]).values()))
