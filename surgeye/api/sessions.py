"""Browsers' sessions. A session is a signed cookie, and the database lists those that were ended before their time.

So signing in writes nothing, and works on a full disk, which is when someone has to get in and delete a case.
"""

import hashlib
import secrets
import time
from contextlib import suppress

from itsdangerous import BadData, TimestampSigner
from sqlalchemy import delete, insert, select

from memory_store import tables
from surgeye.service import Service

COOKIE = "surgeye_session"
SESSION_SECONDS = 12 * 3600
_PREFIX = "signed-out:"
_name = tables.markers.c.name


class Sessions:
    """Every server on the database accepts a session until it ends or expires, or its key is withdrawn."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def begin(self, key: str) -> str:
        return _signer(key).sign(secrets.token_hex(16)).decode()

    def is_live(self, cookie: str) -> bool:
        if not (marker := self._marker(cookie)):
            return False
        with self._service.store.database.read() as connection:
            return not connection.scalar(select(_name).where(_name == marker))

    def end(self, cookie: str) -> None:
        if not (marker := self._marker(cookie)):
            return
        store = self._service.store
        with store.locks.hold("sign-out"), store.database.write() as connection:
            listed = connection.scalars(select(_name).where(_name.startswith(_PREFIX)))
            # Twice a session's length, as the servers' clocks may differ.
            expired = [name for name in listed if int(name.split(":")[1]) < time.time() - 2 * SESSION_SECONDS]
            connection.execute(delete(tables.markers).where(_name.in_([marker, *expired])))
            connection.execute(insert(tables.markers).values(name=marker))

    def _marker(self, cookie: str) -> str | None:
        """Names a valid cookie by what was signed, since one signature has several spellings."""
        for key in self._service.settings.api_keys:
            with suppress(BadData):
                value, began = _signer(key).unsign(cookie, SESSION_SECONDS, return_timestamp=True)
                return f"{_PREFIX}{int(began.timestamp())}:{value.decode()}"
        return None


def _signer(key: str) -> TimestampSigner:
    return TimestampSigner(key, salt=COOKIE, key_derivation="hmac", digest_method=hashlib.sha256)
