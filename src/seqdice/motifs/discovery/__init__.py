"""Finding motifs that nobody has named: seeds, refined by EM, and judged by their evidence."""
