"""Live feeds that a test sends at its own pace."""

import threading
from contextlib import contextmanager

from surgeye.live.capture import Capture
from surgeye.live.follower import follow
from surgeye.live.source import Source
from tests.servers import wait_for


def pieces_of(path):
    """What `surgeye live` would send of a file, as (content, start)."""
    pieces = []
    Capture(
        Source(str(path)), lambda *each: pieces.append(each), threading.Event(), patience=0, speed=1e9, start=0
    ).run()
    return pieces


@contextmanager
def following(service, case_id):
    stopping = threading.Event()
    thread = threading.Thread(
        target=follow, args=[service.store, service.perceiver, service.settings, case_id, stopping]
    )
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


class Sender:
    def __init__(self, service, **options):
        self.service, self.id, self.number = service, service.live.begin(**options).id, 0

    @property
    def case(self):
        return self.service.case(self.id)

    def send(self, pieces, start=None):
        """As one part."""
        self.service.live.add(self.id, self.number, b"".join(content for content, _ in pieces), start)
        self.number += 1

    def reaches(self, time):
        wait_for(lambda: self.case.duration >= time, 120)

    def finish(self):
        self.service.live.end(self.id)
        with following(self.service, self.id):
            wait_for(lambda: self.case.status != "live", 120)
        return self.case
