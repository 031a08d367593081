"""Sound: reading it, and turning it into frames of features."""
