"""Scripts that make data/ and samples/. Run each as `python -m tools.NAME`."""
