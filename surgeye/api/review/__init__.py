"""The review page, with the routes behind it."""
