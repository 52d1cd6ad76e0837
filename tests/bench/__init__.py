"""The benchmarks. tests/bench/run.sh runs them."""
