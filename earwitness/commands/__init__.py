"""Arguments, reports and plots: the only part of the package that prints."""
