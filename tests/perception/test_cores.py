import threading

from perception import cores
from perception.cores import Turns, Work
from tests.servers import wait_for


def order_after(first, waiting):
    """The order in which these get their turns, if they all ask during a turn of the first."""
    turns, order = Turns(), []

    def take(work):
        with turns.take(work):
            order.append(work)

    threads = [threading.Thread(target=take, args=[work]) for work in waiting]
    with turns.take(first):
        for count, thread in enumerate(threads, 2):
            thread.start()
            wait_for(lambda: len(turns._tickets) == count)  # noqa: B023
    for thread in threads:
        thread.join()
    return order


def test_work_that_has_just_had_a_turn_gives_way_and_other_work_does_not_starve(monkeypatch):
    monkeypatch.setattr(cores, "_REST", 1e9)
    monkeypatch.setattr(cores, "_PAUSE", 0)
    assert order_after(Work.BULK, [Work.BULK, Work.QUESTION]) == [Work.QUESTION, Work.BULK]
    assert order_after(Work.QUESTION, [Work.LIVE, Work.QUESTION]) == [Work.LIVE, Work.QUESTION]
