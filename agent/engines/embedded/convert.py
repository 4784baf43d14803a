"""Repacks a checkpoint as GGUF, and has llama.cpp quantise it.

It runs as a process of its own, which gives its memory back: `convert.py CHECKPOINT FILE`. It prints the share done.
"""

import json
import os
import sys
from itertools import count
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Importing it teaches numpy bfloat16, which checkpoints are in.
import numpy as np
from cyllama.llama import llama_cpp
from numpy.typing import NDArray
from safetensors import safe_open

_ARCHITECTURES = {"smollm3": gguf.MODEL_ARCH.SMOLLM3, "llama": gguf.MODEL_ARCH.LLAMA}
_EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 1024
_REPACKING = 0.25  # Its share of the time.


def convert(checkpoint: Path, target: Path) -> None:
    """By way of 8 bits, since the quantiser maps its whole input into memory."""
    wide = target.with_suffix(".q8")
    tensors = _repack(checkpoint, wide)
    options = llama_cpp.LlamaModelQuantizeParams()
    options.ftype, options.allow_requantize = int(gguf.LlamaFileType.MOSTLY_Q4_K_M), True
    options.token_embedding_type = int(_EIGHT_BITS)  # Requantising the largest tensor would take another 2 GB.
    finished = count(1)

    def log(level: int, text: str) -> None:
        """The quantiser tells of its progress only in its log, with a line for each tensor."""
        if text.startswith("["):
            _report(_REPACKING + (1 - _REPACKING) * next(finished) / tensors)

    llama_cpp.set_log_callback(log)
    llama_cpp.model_quantize(str(wide), str(target), options)
    wide.unlink()


def _report(done: float) -> None:
    try:
        print(done, flush=True)
    except OSError:  # SurgEye has stopped, and its next start will convert into the same folder.
        os._exit(1)


def _repack(checkpoint: Path, target: Path) -> int:
    """Gives the number of tensors."""
    config = json.loads((checkpoint / "config.json").read_text(encoding="utf-8"))
    is_scaled = config.get("rope_scaling") or config.get("rope_parameters", {}).get("rope_type", "default") != "default"
    if config.get("model_type") not in _ARCHITECTURES or is_scaled:
        sys.exit("only SmolLM3 and Llama models without scaled positions can be embedded")
    architecture = _ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, config)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = []
    for file in sorted(checkpoint.glob("*.safetensors")):
        with safe_open(file, framework="numpy") as opened:
            tensors += [(file, key, opened.get_slice(key).get_shape()) for key in opened.keys()]  # noqa: SIM118
    for _, key, shape in tensors:
        kind = _EIGHT_BITS if len(shape) == 2 else gguf.GGMLQuantizationType.F32
        size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, kind)))
        writer.add_tensor_info(names.get_name(key, [".weight"]) or key, shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (file, key, _) in enumerate(tensors, 1):
        with safe_open(file, framework="numpy") as opened:  # Opened anew, so that the pages already read are let go.
            writer.write_tensor_data(_packed(key, opened.get_tensor(key), config))
        _report(_REPACKING * done / len(tensors))
    writer.close()
    return len(tensors)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")  # The grammar needs the checkpoint's own tokenizer anyway.


def _packed(key: str, weight: NDArray[Any], config: dict[str, Any]) -> NDArray[Any]:
    if weight.ndim == 1:
        return weight.astype(np.float32)
    # llama.cpp rotates neighbouring pairs of a head's dimensions, where transformers pairs its two halves.
    if heads := {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}.get(
        key.split(".")[-2]
    ):
        weight = weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
    blocks = (weight[row : row + _ROWS_AT_ONCE] for row in range(0, len(weight), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(block.astype(np.float32), _EIGHT_BITS) for block in blocks])


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
