"""Loading a transformers checkpoint, for answering and for tuning."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForImageTextToText, AutoProcessor

from perception.errors import InputError
from perception.hub import locate


def load(source: str, **processor_options: Any) -> tuple[Any, Any]:
    """The model and its processor, from a folder or REPOSITORY[@REVISION] on Hugging Face."""
    name, revision = (source, None) if Path(source).is_dir() else locate(source)
    revision = revision or "main"
    try:
        processor = AutoProcessor.from_pretrained(name, revision=revision, trust_remote_code=False, **processor_options)
        model = AutoModelForImageTextToText.from_pretrained(
            name,
            revision=revision,
            dtype=torch.bfloat16 if has_bfloat16() else torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot load {source} as a vision-language model: {cause}") from error
    if hasattr(processor.image_processor, "do_image_splitting"):
        # SmolVLM would enlarge a frame to 2048 px and read it as up to 17 tiles.
        processor.image_processor.do_image_splitting = False
    return model, processor


def has_bfloat16() -> bool:
    """Whether the hardware computes in it. Emulated, it is several times slower than float32."""
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
