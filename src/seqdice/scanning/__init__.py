"""Finding motifs in sequences, with p-values under a Markov background."""
