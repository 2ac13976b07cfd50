"""The benchmarks behind docs/performance.md. Run them with `cargo xtask bench`."""
