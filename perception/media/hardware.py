"""Video decoding on a GPU or a media engine."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from perception.errors import BackendError


@cache
def hardware_decoder(kind: str | None) -> HWAccel | None:
    """Tried once by itself, so that a missing driver is not blamed on a recording. Codecs that it lacks use the CPU."""
    if not kind:
        return None
    try:
        decoder = HWAccel(kind, allow_software_fallback=True)
        decoder.create(av.Codec("h264", "r"))
    except (av.FFmpegError, ValueError, NotImplementedError) as error:
        kinds = ", ".join(hwdevices_available()) or "none"
        raise BackendError(f"Cannot start the hardware decoder {kind!r} ({error}). This build has: {kinds}.") from None
    return decoder
