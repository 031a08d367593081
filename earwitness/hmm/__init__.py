"""Hidden Markov models of sounds: their states, their mixtures, and the best path through them."""
