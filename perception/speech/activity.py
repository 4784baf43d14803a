"""Finds the speech in a recording. Whisper has to be kept from the rest, since it puts words to silence and noise."""

from functools import cache
from importlib.metadata import distribution

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from perception.speech.sound import RATE, Sound

_WINDOW, _CONTEXT = 512, 64
_THRESHOLD = 0.5
_LEAST_SECONDS = 0.25
_MARGIN_SECONDS = 0.4


class _Silero(nn.Module):
    """Silero's voice activity detector. Its own loader unpickles, and limits torch to one thread for good."""

    def __init__(self) -> None:
        super().__init__()
        self.stft_conv = nn.Conv1d(1, 258, 256, stride=128, bias=False)
        self.conv1 = nn.Conv1d(129, 128, 3, padding=1)
        self.conv2 = nn.Conv1d(128, 64, 3, stride=2, padding=1)
        self.conv3 = nn.Conv1d(64, 64, 3, stride=2, padding=1)
        self.conv4 = nn.Conv1d(64, 128, 3, padding=1)
        self.lstm_cell = nn.LSTMCell(128, 128)
        self.final_conv = nn.Conv1d(128, 1, 1)

    def forward(self, samples: Tensor) -> Tensor:
        """The probability of speech in each window."""
        windows = F.pad(samples, (_CONTEXT, -len(samples) % _WINDOW)).unfold(0, _CONTEXT + _WINDOW, _WINDOW)
        features = torch.hypot(*self.stft_conv(F.pad(windows[:, None], (0, _CONTEXT), "reflect")).chunk(2, dim=1))
        for layer in (self.conv1, self.conv2, self.conv3, self.conv4):
            features = layer(features).relu()
        state, outputs = None, []
        for window in features[..., 0]:
            state = self.lstm_cell(window, state)
            outputs.append(state[0])
        return self.final_conv(torch.stack(outputs, dim=1).relu())[0].sigmoid()


@cache
def _detector() -> _Silero:
    weights = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")
    model = _Silero()
    model.load_state_dict(load_file(str(weights)))
    return model


@torch.inference_mode()
def speech_in(sound: Sound) -> Sound | None:
    """From just before the first word to just after the last, or None if nobody speaks."""
    if len(sound) < _LEAST_SECONDS * RATE:
        return None
    starts = (_detector()(torch.from_numpy(sound)) > _THRESHOLD).nonzero()[:, 0] * _WINDOW
    if len(starts) * _WINDOW < _LEAST_SECONDS * RATE:
        return None
    margin = int(_MARGIN_SECONDS * RATE)
    return sound[max(int(starts[0]) - margin, 0) : int(starts[-1]) + _WINDOW + margin]
