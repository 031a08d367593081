"""Jobs that join several parts: transcribing a corpus, harvesting and augmenting."""
