"""Turns a Llama-style checkpoint into an int8 ONNX graph.

It goes one tensor at a time and so needs under 1 GB of memory, where the general
exporters need 14 GB. The graph gives logits for the last token only, and writes its attention cache in place.
"""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx  # Importing it also teaches numpy bfloat16, which the checkpoint is in.
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from safetensors import safe_open

GRAPH_FILE = "model.onnx"
_WEIGHTS_FILE = "weights.bin"
_BLOCK = 128  # Weights and activations get a scale per block: one per tensor loses to the outliers.
_CONTRIB = "com.microsoft"


def convert(checkpoint: Path, folder: Path, on_layer: Callable[[], None] = lambda: None) -> None:
    config = json.loads((checkpoint / "config.json").read_text(encoding="utf-8"))
    with (folder / _WEIGHTS_FILE).open("wb") as weights:
        graph = _Graph(checkpoint / "model.safetensors", config, weights)
        x = graph.embed("tokens")
        for index in range(config["num_hidden_layers"]):
            x = graph.layer(x, index)
            on_layer()
        graph.head(x)
    onnx.save(graph.model(), folder / GRAPH_FILE)


class _Graph:
    def __init__(self, checkpoint: Path, config: dict[str, Any], weights: BinaryIO) -> None:
        self.checkpoint, self.config, self.weights = checkpoint, config, weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs = [
            helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "new"]),
            helper.make_tensor_value_info("last_position", TensorProto.INT32, [1]),
            helper.make_tensor_value_info("length", TensorProto.INT32, []),
        ]
        self.outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)]
        self.head_size = config["hidden_size"] // config["num_attention_heads"]
        rates = float(config["rope_theta"]) ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), rates)
        self.rotary = [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def embed(self, tokens: str) -> str:
        table = self.constant(self.read("embed_tokens").astype(np.float16))
        return self.op("Cast", self.op("Gather", table, tokens), to=TensorProto.FLOAT)

    def layer(self, x: str, index: int) -> str:
        at = f"layers.{index}"
        packed = self.linear(self.norm(x, f"{at}.input_layernorm"), *(f"{at}.self_attn.{p}_proj" for p in "qkv"))
        x = self.op("Add", x, self.linear(self.attend(packed, index), f"{at}.self_attn.o_proj"))
        normed = self.norm(x, f"{at}.post_attention_layernorm")
        gate = self.linear(normed, f"{at}.mlp.gate_proj")
        gated = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), self.linear(normed, f"{at}.mlp.up_proj"))
        return self.op("Add", x, self.linear(gated, f"{at}.mlp.down_proj"))

    def head(self, x: str) -> None:
        last = self.op("Gather", x, self.constant(np.array([-1])), axis=1)
        logits = self.linear(self.norm(last, "norm"), "embed_tokens")  # The head is tied to the embedding.
        self.nodes.append(helper.make_node("Identity", [logits], ["logits"]))

    def attend(self, packed: str, index: int) -> str:
        heads = self.config["num_key_value_heads"]
        past, present = ([f"{tense}.{index}.{part}" for part in ("key", "value")] for tense in ("past", "present"))
        shape = [1, heads, "capacity", self.head_size]
        self.inputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in past]
        self.outputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in present]
        inputs = [packed, "", "", *past, "last_position", "length", *self.rotary]
        options = {"num_heads": self.config["num_attention_heads"], "kv_num_heads": heads, "do_rotary": 1}
        return self.op("GroupQueryAttention", *inputs, also=present, domain=_CONTRIB, **options)

    def norm(self, x: str, name: str) -> str:
        gain = self.constant(self.read(name).astype(np.float32))
        return self.op("SimplifiedLayerNormalization", x, gain, epsilon=self.config["rms_norm_eps"], axis=-1)

    def linear(self, x: str, *names: str) -> str:
        weight = np.concatenate([self.read(name) for name in names], dtype=np.float32)
        rows, columns = weight.shape
        block = math.gcd(columns, _BLOCK)
        blocks = weight.reshape(rows, -1, block)
        scales = np.maximum(blocks.max(axis=2), -blocks.min(axis=2)).clip(min=1e-12) / 127
        blocks /= scales[..., None]
        blocks += 128.5  # The zero point, plus a half so that the cast rounds.
        inputs = x, self.constant(blocks.astype(np.uint8)), self.constant(scales)
        options = {"K": columns, "N": rows, "bits": 8, "block_size": block, "accuracy_level": 4}
        return self.op("MatMulNBits", *inputs, domain=_CONTRIB, **options)

    def read(self, name: str) -> NDArray[Any]:
        # Opened anew each time, so that the pages already converted are let go.
        with safe_open(self.checkpoint, framework="numpy") as tensors:
            return tensors.get_tensor(f"model.{name}.weight")

    def constant(self, values: NDArray[Any]) -> str:
        tensor = numpy_helper.from_array(values, f"constant.{len(self.constants)}")
        if values.nbytes > 1024:
            self.weights.write(bytes(-self.weights.tell() % 65536))  # Aligned, so that it can be memory-mapped.
            set_external_data(tensor, _WEIGHTS_FILE, self.weights.tell(), values.nbytes)
            self.weights.write(values.data)
            tensor.ClearField("raw_data")
            tensor = TensorProto.FromString(tensor.SerializeToString())  # A cleared message still holds its bytes.
        self.constants.append(tensor)
        return tensor.name

    def op(self, kind: str, *inputs: str, also: Sequence[str] = (), **attributes: Any) -> str:
        output = f"{kind}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output, *also], **attributes))
        return output

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(self.nodes, "llama", self.inputs, self.outputs, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
