"""Reads a column of any stored type as numbers or as text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudsieve.data.batch import BadValueError, Floats, Mask
from fraudsieve.errors import quoted

MISSING = ["", "na", "n/a", "nan", "-nan", "null", "\\n", "#n/a", "<na>", "nat", "(null)", "[null]", "<null>"]
MISSING_NUMBER = [*MISSING, "none", "unknown", "missing", "?", "-", "."]
"""In a text column, these last may be real levels."""
TRUE, FALSE = ["true", "t", "yes", "y"], ["false", "f", "no", "n"]
NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
DURATION = r"^-?\d+ days( \+?\d\d:\d\d:\d\d(\.\d+)?)?$"
"""As pandas writes them."""


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def first(mask: pa.Array) -> int:
    return int(pc.index(mask, True).as_py())


def strings(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise BadValueError(0, f"holds {cells.type} values that are not text; pass --exclude for it") from None


def tidied(cells: pa.Array, missing: list[str] = MISSING) -> pa.Array:
    """Lower-case text with no surrounding spaces, and null for each way of writing "no value"."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(strings(cells)))
    return pc.if_else(pc.is_in(words, pa.array(missing)), None, words)


def text(cells: pa.Array, _decimal: str | None = None) -> pa.DictionaryArray:
    """Tidied text, with "" for a missing value. The work is done once for each distinct value."""
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(cells if is_text(cells.type) else strings(cells))
    words = pc.utf8_normalize(tidied(cells.dictionary).fill_null(""), "NFKC")
    # A code saved as 12.0 by one export and 12 by the next is one level.
    words = pc.replace_substring_regex(words, r"^(-?\d+)\.0+$", r"\1")
    codes = cells.indices.cast(pa.int32()).fill_null(len(words))
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays([words, pa.array([""])]), safe=False)


def filled(cells: pa.Array) -> Mask:
    present = tidied(cells).is_valid() if is_text(cells.type) else pc.invert(cells.is_null(nan_is_null=True))
    return np.asarray(present)


def numerals(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Text rewritten so that whatever is a number, under this decimal mark, matches `NUMBER`."""
    words = pc.replace_substring(tidied(cells, MISSING_NUMBER), "\u2212", "-")
    groups = r"[' \x{a0}\x{202f}" + {None: "]", ".": ",]", ",": ".]"}[decimal]
    grouped = pc.match_substring_regex(words, rf"^[-+]?[1-9]\d{{0,2}}({groups}\d{{3}})+(\{decimal or '.'}\d*)?$")
    if pc.any(grouped).as_py():
        words = pc.if_else(grouped, pc.replace_substring_regex(words, groups, ""), words)
    if decimal == ",":
        words = pc.replace_substring(pc.replace_substring(words, ".", "!"), ",", ".")
    return words


def numbers(cells: pa.Array, decimal: str | None = None) -> Floats:
    """The cells as floats, NaN where missing. Text that is no number is refused."""
    cells = decoded(cells)
    if is_text(cells.type):
        cells = _parsed(strings(cells), decimal)
    elif pa.types.is_duration(cells.type):
        cells = pc.divide(
            cells.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False), 1e6
        )
    try:
        return np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowNotImplementedError:
        raise BadValueError(0, f"holds {cells.type} values, not numbers; fix the export or pass --exclude") from None


def _parsed(cells: pa.Array, decimal: str | None) -> pa.Array:
    try:
        if decimal != ",":
            return cells.cast(pa.float64())
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return pc.replace_substring(cells, ",", ".").cast(pa.float64())
    except pa.ArrowInvalid:
        pass
    if pc.all(pc.match_substring_regex(words := tidied(cells), DURATION), min_count=1).as_py():
        return pa.array(pd.to_timedelta(words.to_pandas()).dt.total_seconds())
    words = numerals(cells, decimal)
    for spellings, value in ((TRUE, "1"), (FALSE, "0")):
        words = pc.if_else(pc.is_in(words, pa.array(spellings)), value, words)
    row = first(pc.invert(pc.match_substring_regex(words, NUMBER)))
    if row < 0:
        return words.cast(pa.float64())
    value = cells[row].as_py()
    fix = "fix the export, or train with --exclude for it (or, unless it is the amount, with it in columns.text)"
    if not value.lstrip("+- ").strip("0123456789., "):
        fix = "name the decimal mark with --set csv.decimal=, or --set csv.decimal=. or else fix the export"
    raise BadValueError(row, f"holds text ({quoted(value)}) where a number is expected; {fix}")
