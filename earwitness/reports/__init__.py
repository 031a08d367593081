"""Results as text, JSON, plots and pages."""
