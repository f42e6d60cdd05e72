"""The stationary state of any Markov chain: a matrix, or the contexts of an order-k model."""
