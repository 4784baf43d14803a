"""Which revision of a Hugging Face repository to download. A branch can move, and results would move with it."""

PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
}
"""For what shipped packs and recipes name. It is kept here, as a revision in a manifest would change its identity."""


def locate(source: str) -> tuple[str, str | None]:
    """The repository and revision of `REPOSITORY` or `REPOSITORY@REVISION`. None is the main branch."""
    repository, _, revision = source.partition("@")
    return repository, revision or PINNED.get(repository)
