"""A scripted vision server, tiny random checkpoints, and a small folder of painted datasets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

from tests.stand_ins import BLUE
from tests.videos import TISSUE


class VisionServer(ThreadingHTTPServer):
    """Replies with `script(text of the prompt)`, and refuses too many images as vLLM does."""

    def __init__(self, script=lambda prompt: "A.", most_images=100, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.most_images, self.prompts = script, most_images, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": "listed", "object": "model"}]})

    def do_POST(self):
        [message] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        prompt = "".join(part.get("text", "[image]") for part in message["content"])
        self.server.prompts.append(prompt)
        if prompt.count("[image]") > self.server.most_images:
            problem = f"At most {self.server.most_images} image(s) may be provided in one prompt."
            return self._send(400, {"error": {"message": problem}})
        choice = {"message": {"role": "assistant", "content": self.server.script(prompt)}, "finish_reason": "stop"}
        return self._send(200, {"model": "really-served", "choices": [choice]})

    def _send(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


_CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else IMAGE }}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]


def write_checkpoint(folder, family):
    """Random weights in the real architecture of `qwen` (Qwen2.5-VL) or `smolvlm`, with a token for each byte."""
    import tokenizers
    import transformers as hf

    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|im_end|>", pad_token="<|pad|>")
    tokenizer.add_tokens(["<|im_start|>", "<global-img>", *_QWEN_TOKENS], special_tokens=True)
    token = tokenizer.convert_tokens_to_ids
    small = {"hidden_size": 16, "intermediate_size": 16}
    text = small | {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2, "vocab_size": 272}
    text |= {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    hf.set_seed(0)
    if family == "qwen":
        processor = hf.Qwen2_5_VLProcessor(
            image_processor=hf.Qwen2VLImageProcessor(),
            tokenizer=tokenizer,
            video_processor=hf.Qwen2VLVideoProcessor(),
            chat_template=_CHAT.replace("IMAGE", "'<|vision_start|><|image_pad|><|vision_end|>'"),
        )
        config = hf.Qwen2_5_VLConfig(
            text_config=text | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
            vision_config=small | {"depth": 1, "num_heads": 2, "out_hidden_size": 16, "fullatt_block_indexes": [0]},
            image_token_id=token("<|image_pad|>"),
            video_token_id=token("<|video_pad|>"),
            vision_start_token_id=token("<|vision_start|>"),
            vision_end_token_id=token("<|vision_end|>"),
        )
    else:
        images = hf.Idefics3ImageProcessor(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
        processor = hf.Idefics3Processor(images, tokenizer, 4, _CHAT.replace("IMAGE", "'<image>'"))
        vision = small | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}
        config = hf.Idefics3Config(
            text_config=text, vision_config=vision, image_token_id=token("<image>"), pad_token_id=tokenizer.pad_token_id
        )
    hf.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def write_datasets(root):
    """A training and a test operation each of EndoVis 2017, EndoVis2018-VQA and SAR-RARP50, in their own layouts."""
    frame, mask = np.full((60, 80, 3), TISSUE, np.uint8), np.zeros((60, 80), np.uint8)
    frame[15:30, 20:40], mask[15:30, 20:40] = BLUE, 10
    pair = np.zeros_like(mask)
    pair[40:55, :10] = pair[40:55, 70:] = 10
    files = {"endovis2018/labels.json": json.dumps([{"name": "background", "color": [0, 0, 0], "classid": 0}])}
    splits = ["dataset,video,split"]
    for n, split in ((1, "train"), (2, "test")):
        first, second, third = f"endovis2017/instrument_dataset_{n}", f"endovis2018/seq_{n}", f"sar-rarp50/video_0{n}"
        splits += [f"{folder.replace('/', ',')},{split}" for folder in (first, second, third)]
        files |= {
            f"{first}/left_frames/frame000.png": frame,
            f"{first}/ground_truth/Prograsp_Forceps_labels/frame000.png": mask,
            f"{first}/ground_truth/Large_Needle_Driver_labels/frame000.png": pair,
            f"{second}/left_frames/frame000.png": frame,
            f"{second}/labels/frame000.png": np.zeros_like(frame),
            f"{second}/vqa/Classification/frame000_QA.txt": "Where is bipolar_forceps located?|left-top\n\n",
            f"{second}/vqa/Sentence/frame000_QA.txt": "where is bipolar_forceps located?|it is located at left-top\n",
            f"{third}/action_discrete.txt": "0,5\n60,0\n",
            f"{third}/rgb/000000000.png": frame,
            f"{third}/rgb/000000060.png": frame,
        }
    for name, content in (files | {"splits.csv": "\n".join(splits)}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content) if isinstance(content, str) else Image.fromarray(content).save(root / name)
    return root
