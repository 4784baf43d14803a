"""Gives each live feed a follower. A feed is no DBOS job: it must start at once, and never waits behind uploads."""

import logging
import threading

from surgeye.jobs.workflows import Host
from surgeye.live.follower import follow

_POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class Followers:
    """A follower holds a lock that ends with its process, so another worker takes over from one that died."""

    def __init__(self, host: Host, stopping: threading.Event) -> None:
        self._host, self._stopping = host, stopping
        self._threads: dict[str, threading.Thread] = {}
        self._lookout = threading.Thread(target=self._look_out, name="feeds", daemon=True)

    def start(self) -> None:
        self._lookout.start()

    def join(self, seconds: float) -> None:
        for thread in (self._lookout, *self._threads.values()):
            if thread.is_alive():
                thread.join(seconds)

    def _look_out(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                feeds = self._host.store.feeds.list()
            except Exception:
                log.debug("feeds not listed", exc_info=True)  # The patrol reports a database that is down.
                continue
            threads = {case_id: thread for case_id, thread in self._threads.items() if thread.is_alive()}
            for case_id in {feed.case_id for feed in feeds} - threads.keys():
                threads[case_id] = threading.Thread(target=self._follow, args=[case_id], name="follower", daemon=True)
                threads[case_id].start()
            self._threads = threads

    def _follow(self, case_id: str) -> None:
        host = self._host
        try:
            follow(host.store, host.perceiver, host.settings, case_id, self._stopping)
            if any(case.id == case_id for case in host.store.cases.list("queued")):
                host.jobs.start(case_id)
        except Exception:
            log.exception("follower failed", extra={"case_id": case_id})
