"""Models of a corpus's truth and lie labels, and their evaluation. They cannot judge a person."""
