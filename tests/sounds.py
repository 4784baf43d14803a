"""Recordings for the tests of voice."""

import io
import wave
from pathlib import Path

import numpy as np

QUESTION = Path(__file__).with_name("question.ogg")
"""Piper's voice ljspeech, which is in the public domain, asks "Was the clipper in view at 12:30?"."""


def wav(samples, rate=16_000):
    """`samples` run from -1 to 1, with a column for each channel if there are several."""
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((samples[0].size if len(samples) else 1, 2, rate, 0, "NONE", ""))
        sound.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return file.getvalue()
