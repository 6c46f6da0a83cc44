"""Reads the time column as seconds. Times without a zone count as UTC."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from fraudsieve.data import cells
from fraudsieve.data.batch import BadValueError, Floats
from fraudsieve.errors import quoted
from fraudsieve.settings import SECONDS, Columns

ISO = "ISO8601"
DAY = 86400.0
DATE_LIKE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})($|[ t,])"
FORMAT_HINT = "name the format, such as --set columns.time_format='%d/%m/%Y %H:%M'"
_FIRST_EPOCH = 3e8
"""Smaller numbers of seconds are taken to count from the start of the data, not from 1970."""


@dataclass(frozen=True)
class Clock:
    """How one data set writes its times."""

    format: str | None = None
    """For text and for digits such as 20240131. None where the cells are plain numbers."""
    unit: float = 1.0
    dated: bool = True

    def seconds(self, column: pa.Array, decimal: str | None = None) -> Floats:
        column = cells.decoded(column)
        if cells.is_date(column.type):
            if not self.dated:
                raise BadValueError(0, "holds dates, but plain numbers in other files; write it one way in all")
            return _since_epoch(column)
        if self.format is None:
            values = cells.numbers(column, decimal) * self.unit
            return np.where(np.isfinite(values), values, np.nan)
        if not cells.is_text(column.type) and not pa.types.is_time(column.type):
            column = column.cast(pa.int64(), safe=False)
        return _parsed(cells.strings(column), self.format)


def _since_epoch(column: pa.Array) -> Floats:
    micros = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False).cast(pa.int64())
    return cells.numbers(micros) / 1e6


def _parsed(column: pa.Array, form: str) -> Floats:
    for zone in (None, "UTC") if form == ISO else ():
        try:
            return _since_epoch(column.cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
    words = pc.if_else(cells.filled(column), pc.utf8_trim_whitespace(column), None)
    written = (pc.replace_substring_regex(words, " ?UTC$", "Z") if form == ISO else words).to_pandas()
    try:
        parsed = pd.to_datetime(written, format=form, utc=True, errors="coerce")
    except ValueError as error:
        raise BadValueError(0, f"cannot be read with the time format {quoted(form)}: {error}") from None
    bad = np.flatnonzero(parsed.isna() & written.notna())
    if len(bad):
        value = quoted(written[bad[0]])
        raise BadValueError(
            int(bad[0]), f"holds {value}, which is no time of the form {form}; fix it, or {FORMAT_HINT}"
        )
    return _since_epoch(pa.array(parsed))


def candidates(column: pa.Array, decimal: str | None, settings: Columns) -> list[Clock]:
    """The ways to read these times, judged by some filled cells. More than one: only all the rows can tell."""
    column = cells.decoded(column)
    if settings.time_format or cells.is_date(column.type):
        return [Clock(settings.time_format or ISO)]
    if pa.types.is_time(column.type):
        raise BadValueError(0, "holds times of day with no date; name a full time with --time, or pass --time none")
    if (
        not cells.is_text(column.type)
        or pc.match_substring_regex(cells.numerals(column, decimal), cells.NUMBER)[0].as_py()
    ):
        return [_numeric_clock(cells.numbers(column, decimal), settings.time_unit)]
    example = cells.strings(column)[0].as_py().strip()
    if example[:4].isdigit() and example[4:5] == "-":
        return [Clock(ISO)]
    formats = _formats(example)
    if not formats:
        raise BadValueError(0, f"holds {quoted(example)}, which is no date; {FORMAT_HINT}, or pass --time none")
    return [Clock(form) for form in formats]


def _formats(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        form = guess_datetime_format(example)
    if not form or "%Y" not in form or "%d" not in form:
        return []
    if "%m" not in form or form.startswith("%Y"):
        return [form]
    return [form, form.replace("%d", "\0").replace("%m", "%d").replace("\0", "%m")]


def _numeric_clock(values: Floats, unit: str) -> Clock:
    values = values[np.isfinite(values)]
    typical = float(np.median(np.abs(values))) if len(values) else 0.0
    if unit == "auto":
        for form, scale in (("%Y%m%d", 1.0), ("%Y%m%d%H%M", 1e4), ("%Y%m%d%H%M%S", 1e6)):
            if 1970e4 < typical / scale < 2100e4 and not (values % 1).any():
                digits = pd.Series(values.astype(np.int64).astype(str))
                if pd.to_datetime(digits, format=form, errors="coerce").notna().all():
                    return Clock(form)
        unit = "ns" if typical > 1e17 else "us" if typical > 1e14 else "ms" if typical > 1e11 else "s"
    return Clock(None, SECONDS[unit], typical * SECONDS[unit] > _FIRST_EPOCH)


def shown(seconds: float, dated: bool) -> str:
    """A time as users read it."""
    if dated and -6e10 < seconds < 2.5e11:
        return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%d %H:%M:%S")
    return f"{seconds:.10g}"
