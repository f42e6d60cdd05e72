"""Models with hidden labels: mixtures over records, and hidden Markov models along them."""
