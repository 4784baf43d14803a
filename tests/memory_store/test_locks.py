from concurrent.futures import ThreadPoolExecutor


def test_one_holder_at_a_time_although_each_removes_the_file(store):
    holders, seen = [], set()

    def contend(number):
        for _ in range(200):
            with store.locks.attempt("name") as ours:
                if ours:
                    holders.append(number)
                    store.locks.is_held("another")  # Lets the other threads run.
                    seen.add(len(holders))
                    holders.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(contend, range(4)))
    assert seen == {1}


def test_lock_files_last_only_as_long_as_their_holders(store, tmp_path):
    with store.locks.hold("held"):
        (folder,) = tmp_path.rglob("*-locks")
        (held,) = folder.iterdir()
        (folder / "of-a-killed-process").touch()
        store.locks.sweep()
        assert store.locks.is_held("held") and not store.locks.is_held("free")
        assert list(folder.iterdir()) == [held]
    assert list(folder.iterdir()) == []
