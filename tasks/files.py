"""What is known of one data file before its rows are read."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from fraudsieve.data.dialect import Dialect
from fraudsieve.tasks.listing import Entry

Columns = tuple[tuple[str, bool], ...]
"""The name of each column of a Parquet file, and whether it holds text."""
_CELLS_IN_BATCH = 4_000_000


def batch_rows(columns: int) -> int:
    return min(max(_CELLS_IN_BATCH // max(columns, 1), 8_192), 131_072)


def share_of(rows: int) -> int:
    """Rows for one task: small data spreads over several workers, and no task runs long."""
    return min(max(rows // 8, 65_536), 524_288)


@dataclass(frozen=True)
class Piece:
    """Rows of one file that can be read without the others."""

    entry: Entry
    start: int
    stop: int
    """Row groups of a Parquet file; bytes of a CSV file."""
    rows: int
    """Estimated, for CSV."""
    dialect: Dialect | None = None
    columns: Columns = ()


@dataclass(frozen=True)
class DataFile:
    entry: Entry
    columns: tuple[tuple[str, pa.DataType], ...] = ()
    pieces: tuple[Piece, ...] = ()
    index: tuple[str, ...] = ()
    """Columns that pandas stored as a named index."""
    with_nulls: tuple[str, ...] = ()
    """Of the id columns, those that may have empty cells."""


@dataclass(frozen=True)
class Part:
    """The pieces that one task reads."""

    pieces: tuple[Piece, ...]
    copies_before: tuple[int, ...] = ()
    """Of the layout's patterns, in earlier parts."""

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)
