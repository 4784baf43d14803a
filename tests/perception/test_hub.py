import pytest

from perception.hub import PINNED, locate
from perception.manifest import load_manifest
from perception.network import weights


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        ("facebook/dinov2-small", ("facebook/dinov2-small", PINNED["facebook/dinov2-small"])),
        ("facebook/dinov2-small@0123abc", ("facebook/dinov2-small", "0123abc")),
        ("someone/else", ("someone/else", None)),
    ],
)
def test_the_backbone_is_downloaded_at_its_revision(monkeypatch, source, asked):
    downloads = []
    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *arguments, **options: None)
    monkeypatch.setattr(
        weights, "hf_hub_download", lambda name, file, revision: downloads.append((name, revision)) or ""
    )
    weights.fetch(source)
    assert downloads == [asked]


def test_the_starters_backbone_is_pinned():
    assert len(locate(load_manifest(None).backbone.weights)[1]) == 40
