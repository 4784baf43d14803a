"""Fetches a backbone's pretrained weights, in timm's layout."""

import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from perception.errors import BackendError
from perception.hub import locate

_FILE = "model.safetensors"
_RENAMES = {
    r"^embeddings\.cls_token": "cls_token",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^layernorm": "norm",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
}


def fetch(source: str) -> Path:
    """The weights file of REPOSITORY[@REVISION] on Hugging Face, or a local one. Once cached, it needs no network."""
    if Path(source).is_file():
        return Path(source)
    repository, revision = locate(source)
    try:
        cached = try_to_load_from_cache(repository, _FILE, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, _FILE, revision=revision))
    except Exception as error:  # The hub raises its own, its HTTP client's and the system's errors.
        raise BackendError(f"Cannot get the backbone's weights from {source}: {error}") from error


def load_weights(source: str, grid: tuple[int, int]) -> dict[str, Tensor]:
    """A state dict for a timm model whose input has `grid` patches."""
    state = load_file(fetch(source))
    return _from_transformers(state, grid) if "embeddings.cls_token" in state else state


def _from_transformers(original: dict[str, Tensor], grid: tuple[int, int]) -> dict[str, Tensor]:
    state = {}
    for key, value in original.items():
        if ".attention.attention.query." in key:
            value = torch.cat([original[key.replace("query", part)] for part in ("query", "key", "value")])
            key = key.replace("attention.attention.query", "attn.qkv")
        elif ".attention.attention." in key or key.endswith("mask_token"):
            continue
        for pattern, replacement in _RENAMES.items():
            key = re.sub(pattern, replacement, key)
        state[key] = value

    # timm would antialias the positions, which DINOv2 was not trained with.
    first, positions = state["pos_embed"][:, :1], state["pos_embed"][:, 1:]
    side = round(positions.shape[1] ** 0.5)
    positions = F.interpolate(positions.mT.unflatten(2, (side, side)), grid, mode="bicubic")
    state["pos_embed"] = torch.cat([first, positions.flatten(2).mT], dim=1)
    return state
