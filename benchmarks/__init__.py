"""Each `bench_*` module has `rows(size)`, which yields `harness.Row`s."""
