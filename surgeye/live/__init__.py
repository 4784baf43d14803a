"""Follows an operation as it happens.

The sending side opens a `source`, and `capture` cuts it into parts for the `outbox`. The receiving side is `feeds`,
which stores them. A `follower` then analyses them as they arrive, and `finish` makes an ordinary case of them.
"""
