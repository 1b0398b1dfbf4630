"""Benchmarks, from the files that people have to `Item` records."""
