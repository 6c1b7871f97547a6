"""One module per row of the speed table. `run_benchmark(options)` yields its results."""
