"""The learning core: plain functions from a sample of rows to a class-weighted SVC."""
