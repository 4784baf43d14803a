"""Reads a short recording, as a browser or a dictation program makes it."""

import io
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from perception.errors import InputError, TooLargeError

RATE = 16_000
MAX_SECONDS = 30
"""What Whisper hears at once."""
MAX_BYTES = 12 * 10**6
"""Enough for that long a WAV file in stereo, at 48 kHz and 32 bits."""

Sound = NDArray[np.float32]
"""One channel at `RATE`, from -1 to 1."""

# Some other formats are playlists, which would have FFmpeg open the files and addresses that they name.
_OPTIONS = {"format_whitelist": "wav,matroska,ogg,mov,mp3,flac", "protocol_whitelist": "none"}


def read_sound(recording: bytes) -> Sound:
    pieces, count = [np.zeros(0, np.float32)], 0
    for frame in _frames(recording):
        if (count := count + frame.samples) > MAX_SECONDS * RATE:
            raise TooLargeError(f"The recording is longer than the limit of {MAX_SECONDS} seconds.")
        pieces.append(frame.to_ndarray()[0] / np.float32(2**15))
    return np.concatenate(pieces)


def _frames(recording: bytes) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("s16", "mono", RATE)  # Whole numbers, since a file's floats can be infinite.
    try:
        with av.open(io.BytesIO(recording), "r", container_options=_OPTIONS, metadata_errors="ignore") as file:
            for frame in file.decode(file.streams.audio[0]):
                yield from resampler.resample(frame)
            yield from resampler.resample(None)
    except (av.FFmpegError, IndexError, ValueError):
        raise InputError("No sound can be read from this. Send a WAV, WebM, Ogg, MP4, MP3 or FLAC file.") from None
