"""Reads Parquet files, in bounded memory whatever the size of their row groups."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fraudsieve.data import cells
from fraudsieve.data.batch import key
from fraudsieve.errors import InputError
from fraudsieve.tasks.files import DataFile, Piece, batch_rows, share_of
from fraudsieve.tasks.listing import Entry

_HUGE_GROUP = 1_500_000
_BUFFER = 1 << 20


@contextmanager
def _opened(entry: Entry) -> Iterator[Any]:
    try:
        # Arrow's own file reads without holding the interpreter's lock.
        with pa.OSFile(entry.location.url) if entry.location.is_local else entry.location.reader(entry.size) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"{entry.location}: not readable as Parquet; it may be truncated or damaged ({cause}). "
            "Export it again, or move it away"
        ) from None


def inspect(entry: Entry, ids: Collection[str], time: str | None, wanted: Callable[[pa.Array], bool]) -> DataFile:
    """`wanted` sees the lowest and highest time of each row group, and says whether to read it."""
    with _opened(entry) as file:
        reader = pq.ParquetFile(file)
        schema, metadata = reader.schema_arrow, reader.metadata
    groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
    leaves = {key(metadata.schema.column(n).path): n for n in range(metadata.num_columns)} if ids or time else {}

    def statistics(group: Any, name: str) -> Any:
        return group.column(leaves[name]).statistics if name in leaves else None

    def needed(group: Any) -> bool:
        found = statistics(group, time or "")
        return not (found and found.has_min_max) or wanted(pa.array([found.min, found.max]))

    pieces: list[Piece] = []
    for n, group in enumerate(groups):
        if group.num_rows and needed(group):
            joins = pieces and pieces[-1].stop == n and pieces[-1].rows + group.num_rows <= share_of(metadata.num_rows)
            last = pieces.pop() if joins else Piece(entry, n, n, 0)
            pieces.append(Piece(entry, last.start, n + 1, last.rows + group.num_rows))
    nulls = (name for name in ids if any(getattr(statistics(g, name), "null_count", None) != 0 for g in groups))
    columns = tuple((field.name, field.type) for field in schema if not field.name.startswith("__index_level_"))
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return DataFile(entry, columns, tuple(pieces), tuple(name for name in index if isinstance(name, str)), tuple(nulls))


def read(piece: Piece, wanted: Collection[str]) -> Iterator[pa.Table]:
    """`wanted` holds the keys of the columns to read."""
    remote, huge = not piece.entry.location.is_local, piece.rows > _HUGE_GROUP
    with _opened(piece.entry) as file:
        metadata = pq.read_metadata(file)
        fields = [field for field in metadata.schema.to_arrow_schema() if key(field.name) in wanted]
        whole = remote and piece.rows * len(fields) < 30 * _HUGE_GROUP
        reader = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=[field.name for field in fields if cells.is_text(field.type)],
            # Spark's legacy timestamps overflow as nanoseconds outside the years 1677 to 2262.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
            pre_buffer=whole,
            buffer_size=0 if whole else _BUFFER if remote or len(fields) < 100 else _BUFFER // 8,
        )
        names = [field.name for field in fields]
        # A huge row group is one task, so it may use the cores that other tasks would.
        for batch in reader.iter_batches(
            batch_rows(len(names)), range(piece.start, piece.stop), names, use_threads=huge
        ):
            yield pa.Table.from_batches([batch])
