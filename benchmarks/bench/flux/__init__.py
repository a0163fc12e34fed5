"""Flux against SQL, on CSV files and on a bucket."""
