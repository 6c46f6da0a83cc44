"""Turns the plain data of `metrics.json` into pages and sentences."""
