"""Small files that are read or written whole: alignments, motifs, priors, matrices and results."""
