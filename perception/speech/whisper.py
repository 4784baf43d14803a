"""Whisper, for a sentence or two.

transformers' own `generate` takes only 30 s of sound, and encodes it again to find the language. That would make a
short question several times as slow.
"""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.utils.logging import disable_progress_bar

from perception.speech import times
from perception.speech.sound import MAX_SECONDS, RATE, Sound
from perception.speech.transcriber import Transcript

_LEAST_WINDOW, _SILENCE_AFTER = 10, 3
"""Seconds. With less room than this, Whisper repeats itself."""
_FRAMES_A_SECOND = 100
_TOKENS_A_SECOND = 10
"""More than anyone says, so a text that runs past it is a loop."""
_CLEAR = math.log(0.2)
"""For the least likely token. Below it, the recording is heard again in the full window."""
_SURE = math.log(0.6)
"""For the mean token."""
_NO_SPEECH = 0.6
_ENGLISH_ODDS = 10
"""A few words with an accent or with Latin in them are easily taken for another language."""


@dataclass(frozen=True)
class _Hearing:
    tokens: list[int]
    scores: list[float]
    """Each token's log-probability, and then the end's."""

    @property
    def ended(self) -> bool:
        return len(self.scores) > len(self.tokens)


class Whisper:
    def __init__(self, folder: Path, device: torch.device) -> None:
        disable_progress_bar()
        self._processor = WhisperProcessor.from_pretrained(folder)
        model = WhisperForConditionalGeneration.from_pretrained(folder, use_safetensors=True, dtype=torch.float32)
        self._config, self._device = model.generation_config, device
        self._longest = model.config.max_target_positions // 2 - 4
        """Of the prompt and of the text, which share the decoder with a few special tokens."""
        self._model = _compact(model.to(device), device)

    @torch.inference_mode()
    def transcribe(self, speech: Sound, prompt: str) -> Transcript:
        """The text is empty if Whisper hears no words."""
        seconds = len(speech) / RATE
        features = self._processor.feature_extractor(speech, sampling_rate=RATE, return_tensors="pt").input_features
        limit = min(math.ceil(_TOKENS_A_SECOND * (seconds + 1)), self._longest)
        short = min(max(math.ceil(seconds) + _SILENCE_AFTER, _LEAST_WINDOW), MAX_SECONDS)
        for window in sorted({short, MAX_SECONDS}):
            heard = self._decode(self._encode(features[..., : window * _FRAMES_A_SECOND]), prompt, limit)
            if heard.ended and min(heard.scores) > _CLEAR:
                break
        text = self._processor.tokenizer.decode(heard.tokens, clean_up_tokenization_spaces=False)
        return Transcript(text=times.with_colons(text.strip()), sure=heard.ended and fmean(heard.scores) > _SURE)

    def _encode(self, features: Tensor) -> Tensor:
        encoder = self._model.get_encoder()
        states = F.gelu(encoder.conv2(F.gelu(encoder.conv1(features.to(self._device, encoder.conv1.weight.dtype))))).mT
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        return encoder.layer_norm(states)

    def _decode(self, encoded: Tensor, prompt: str, limit: int) -> _Hearing:
        config = self._config
        # Whether anyone speaks, and in which language, is asked without the prompt, which would sway both.
        logits, cache = self._step([config.decoder_start_token_id], encoded, None)
        if logits.softmax(0)[config.no_timestamps_token_id - 1] > _NO_SPEECH:
            return _Hearing([], [-math.inf])
        cache.self_attention_cache.crop(-1)
        heard, unread = _Hearing([], []), self._opening(logits, prompt)
        while len(heard.tokens) < limit:
            logits, cache = self._step(unread, encoded, cache)
            logits[config.suppress_tokens or []] = logits[config.eos_token_id + 1 :] = -math.inf
            score, token = logits.log_softmax(0).max(0)
            heard.scores.append(float(score))
            if token == config.eos_token_id:
                break
            heard.tokens.extend(unread := [int(token)])
        return heard

    def _opening(self, logits: Tensor, prompt: str) -> list[int]:
        """The tokens before the text. The prompt is English, and would turn another language into a translation."""
        config, task, is_english = self._config, [], True
        if getattr(config, "is_multilingual", False):
            english = config.lang_to_id["<|en|>"]
            logits[english] += math.log(_ENGLISH_ODDS)
            language = max(config.lang_to_id.values(), key=logits.tolist().__getitem__)
            task, is_english = [language, config.task_to_id["transcribe"]], language == english
        words, example = self._tokens(prompt), self._tokens(times.EXAMPLE)
        before = [config.prev_sot_token_id, *words[: self._longest - len(example)], *example] if is_english else []
        return [*before, config.decoder_start_token_id, *task, config.no_timestamps_token_id]

    def _tokens(self, text: str) -> list[int]:
        return self._processor.tokenizer.encode(f" {text}", add_special_tokens=False, split_special_tokens=True)

    def _step(self, tokens: list[int], encoded: Tensor, cache: Any) -> tuple[Tensor, Any]:
        """The logits of the token after these."""
        ids = torch.tensor([tokens], device=self._device)
        output = self._model.get_decoder()(ids, encoder_hidden_states=encoded, cache=cache, use_cache=True)
        return self._model.proj_out(output.last_hidden_state[:, -1])[0].float(), output.cache


def _compact(model: nn.Module, device: torch.device) -> Any:
    """16-bit weights on a GPU, and 8-bit ones on an x86 CPU."""
    if device.type != "cpu":
        return model.half()
    if torch.backends.quantized.engine != "x86":
        return model
    with warnings.catch_warnings(action="ignore"):  # torch means to move this to a package of its own.
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        return quantize_dynamic(model, {nn.Linear: per_channel_dynamic_qconfig}, inplace=True)
