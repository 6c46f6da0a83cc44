"""The errors that users see as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad data or settings. The message says where, what was seen and what to do. Never retried."""


class NoFilesError(InputError):
    """A path is missing or empty, which object storage cannot tell apart."""


class StorageError(Exception):
    """Storage or the cluster failed, and retrying did not help."""


def quoted(value: object, width: int = 60) -> str:
    """A user's text made fit for a one-line message: bounded, and with no control characters."""
    text = str(value)
    return '"' + printable(text if len(text) <= width else text[:width] + "...") + '"'


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(values: Iterable[object], most: int = 8) -> str:
    names = [quoted(value) for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a misspelt name, or nothing."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" (did you mean {quoted(by_lower[close[0]])}?)" if close else ""
