import threading

import pytest

from perception.prefetch import ahead


def test_items_and_errors_come_in_order():
    def items():
        yield from (0, None, [])
        raise OSError("gone")

    fetched = ahead(items())
    assert [next(fetched) for _ in range(3)] == [0, None, []]
    with pytest.raises(OSError, match="gone"):
        next(fetched)


def test_it_makes_one_item_ahead_and_closes_its_source():
    made, second_made = [], threading.Event()

    def items():
        try:
            for number in range(100):
                made.append(number)
                if number == 1:
                    second_made.set()
                yield number
        finally:
            made.append("closed")

    fetched = ahead(items())
    assert next(fetched) == 0
    assert second_made.wait(30)
    fetched.close()
    assert made == [0, 1, "closed"]
