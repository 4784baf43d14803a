"""Vision-language models behind one interface: a server's or a local checkpoint's."""

from importlib.util import find_spec

from bench.vlm.models.base import Prompt, Reply, VisionModel
from perception.errors import InputError

__all__ = ["Prompt", "Reply", "VisionModel", "open_model"]


def open_model(url: str | None, model: str | None, api_key: str | None = None, max_tokens: int = 256) -> VisionModel:
    """The server at `url`, or else the checkpoint `model`. Nothing is contacted or loaded yet."""
    if url:
        from bench.vlm.models.endpoint import Endpoint

        return Endpoint(url, model, api_key, max_tokens)
    if not model:
        raise InputError("No comparison model is set. Set SURGEYE_VLM_URL, or SURGEYE_VLM_MODEL to a checkpoint.")
    if not find_spec("torch"):
        raise InputError("This installation cannot run a checkpoint itself. Set SURGEYE_VLM_URL.")
    from bench.vlm.models.checkpoint import Checkpoint

    return Checkpoint(model, max_tokens)
