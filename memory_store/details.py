"""A case's details, such as its surgeon, date and tags: text or a number by key."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from unicodedata import normalize

from dateutil import parser

from perception.errors import InputError
from perception.vocabulary import snake_case

Detail = str | int | float
Details = dict[str, Detail]

MAX_DETAILS, MAX_KEY, MAX_TEXT, MAX_NAME = 100, 64, 1000, 255
OWN_FIELDS = ("name", "procedure")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_DATE_KEY = re.compile(r"(.*_)?(date|datum|fecha)(_.*)?")
_OPERATION_DATE = re.compile(r"((op|operation|surgery|procedure|case)_)?(date|datum|fecha)(_of_(operation|surgery))?")
_CLOCK = r"(?:[ T,]+\d\d?:\d\d.*)?"
_DIGITS_DATE = re.compile(rf"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d|\d{{4}}){_CLOCK}")
_YEAR_FIRST = re.compile(rf"\d{{4}}([./-])\d\d?\1\d\d?{_CLOCK}|(?:19|20)\d{{6}}")


@lru_cache(maxsize=4096)
def key_of(text: str) -> str:
    """ "ASA grade" and `asa_grade` are one key."""
    return snake_case(text)


def detail(details: Mapping[str, Detail], key: str) -> Detail | None:
    if key in details:
        return details[key]
    return next((value for own, value in details.items() if key_of(own) == key), None)


def date_of(details: Mapping[str, Detail]) -> str | None:
    """The day of the operation, as YYYY-MM-DD."""
    own = (details[key] for key in details if _OPERATION_DATE.fullmatch(key_of(key)))
    return next((found[0] for value in own if (found := ISO_DATE.match(str(value)))), None)


def changed(details: Mapping[str, Detail], changes: Mapping[str, Detail | None]) -> Details:
    """None or a blank removes a key. Raises InputError."""
    if len(changes) > 2 * MAX_DETAILS:
        raise InputError(f"A case can have at most {MAX_DETAILS} details.")
    found = {key_of(key): (key, value) for key, value in details.items()}
    for key, value in changes.items():
        _check_key(key)
        if value is None or not str(value).strip():
            found.pop(key_of(key), None)
        else:
            found[key_of(key)] = key.strip(), _checked(key, value)
    if len(found) > MAX_DETAILS:
        raise InputError(f"A case can have at most {MAX_DETAILS} details.")
    return dict(found.values())


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME or not " ".join(name.split()).isprintable():
        raise InputError(f"A case's name is 1 to {MAX_NAME} printable characters.")
    return " ".join(name.split())


def typed(text: str) -> Detail:
    """Text from a form or a command line. `3` is a number, but `007` is not."""
    with suppress(ValueError):
        number = float(text) if "." in text else int(text)
        if str(number) == text.strip() and abs(number) < 1e15:
            return number
    return text


def is_date_key(key: str) -> bool:
    return bool(_DATE_KEY.fullmatch(key_of(key)))


def day_comes_first(text: str) -> bool | None:
    """What a date such as 25/03/2024 shows about its order, if anything. Nobody writes the month first with points."""
    if not (found := _DIGITS_DATE.fullmatch(text.strip())):
        return None
    return False if int(found[3]) > 12 else True if int(found[1]) > 12 or found[2] == "." else None


def iso_date(text: str, day_first: bool | None = None) -> str | None:
    """None unless the text names one day. Raises InputError for 03/04/2024, unless the order is given."""
    text = text.strip()
    if digits := _DIGITS_DATE.fullmatch(text):
        day_first = day_comes_first(text) if day_first is None else day_first
        if day_first is None and int(digits[1]) != int(digits[3]):
            raise InputError(f"{text!r} could have the day or the month first. Write it as YYYY-MM-DD.")
    elif not (_YEAR_FIRST.fullmatch(text) or (re.search(r"[A-Za-z]{3}", text) and len(text) < 40)):
        return None
    with suppress(ValueError, OverflowError):
        # Whatever the text leaves out would differ between these two.
        defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
        days = {parser.parse(text, default=day, ignoretz=True, dayfirst=bool(digits and day_first)) for day in defaults}
        return days.pop().date().isoformat() if len(days) == 1 else None
    return None


def _check_key(key: str) -> None:
    if not key_of(key) or len(key) > MAX_KEY or not key.isprintable():
        raise InputError(f"A detail's key has a letter or digit and at most {MAX_KEY} characters, unlike {key[:80]!r}.")
    if key_of(key) in OWN_FIELDS:
        raise InputError(f"`{key_of(key)}` is a field of the case itself, so it cannot be one of its details.")


def _checked(key: str, value: Detail) -> Detail:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"The detail {key!r} must be text or a number.")
    if not isinstance(value, str):
        if abs(value) > 1e15 or math.isnan(value):
            raise InputError(f"The detail {key!r} is too large a number, or none. Give it as text.")
        return value
    if len(value) > MAX_TEXT or re.search("[\0\ud800-\udfff]", value):
        raise InputError(f"The detail {key!r} must be text of at most {MAX_TEXT:,} characters, with no NUL.")
    value = normalize("NFC", value)  # Or one surgeon's name, typed on two systems, would make two curves.
    if is_date_key(key) and not ISO_DATE.match(value):
        return iso_date(value) or value.strip()
    return value.strip()
