"""Turns a decoded frame into what a player shows: progressive, upright, square pixels, standard-range RGB."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np

from perception.errors import InputError
from perception.media.part import check_size, working_size
from perception.media.stereo import Packing
from perception.stage import Image

_HDR_TRANSFERS = {16, 18}  # PQ and HLG, as H.273 numbers them.
_PACKINGS = {1: Packing.SIDE_BY_SIDE, 2: Packing.TOP_BOTTOM, 5: Packing.SIDE_BY_SIDE}  # As FFmpeg numbers them.


@dataclass(frozen=True)
class Geometry:
    """How stored pixels map to the screen."""

    pixel_aspect: float = 1.0
    transposed: bool = False
    step_x: int = 1
    step_y: int = 1
    """-1 mirrors that axis, after transposing."""
    packing: Packing = Packing.SINGLE

    @classmethod
    def of(cls, stream: av.VideoStream, frame: av.VideoFrame, packing: Packing = Packing.SINGLE) -> "Geometry":
        aspect = float(stream.sample_aspect_ratio or 1)
        if packing is not Packing.SINGLE and aspect in (0.5, 2):  # Muxers disagree on whether that is of one eye.
            aspect = 1.0
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(aspect, packing=packing)
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        x, y = (c, b) if transposed else (a, d)
        return cls(aspect, transposed, -1 if x < 0 else 1, -1 if y < 0 else 1, packing)

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width = max(1, round(frame.width * self.pixel_aspect))
        check_size(width, frame.height)
        width, height = self.packing.shown(width, frame.height)
        return (height, width) if self.transposed else (width, height)


def stated_packing(frame: av.VideoFrame) -> Packing:
    """What the container or the codec says about stereo."""
    flag = frame.side_data.get("STEREO3D")
    return Packing.SINGLE if flag is None else _PACKINGS.get(np.frombuffer(bytes(flag), np.int32)[0], Packing.SINGLE)


class Renderer:
    """Converts the frames of one pass over a video. No result depends on an earlier frame."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._kind: tuple[object, ...] = ()

    def __call__(self, frame: av.VideoFrame) -> Image:
        geometry = self._geometry
        try:
            image = self._to_rgb(frame)
        except av.FFmpegError as error:
            raise InputError(f"Cannot convert the video's {frame.format.name} pictures: {error.strerror}.") from error
        if geometry.transposed:
            image = image.transpose(1, 0, 2)
        return image[:: geometry.step_y, :: geometry.step_x].copy()

    def _to_rgb(self, frame: av.VideoFrame) -> Image:
        hdr = frame.color_trc in _HDR_TRANSFERS
        kind = (frame.width, frame.height, frame.format.name, hdr, frame.interlaced_frame)
        if kind != self._kind:  # A source can change its resolution in mid-stream.
            width, height = working_size(*self._geometry.size(frame))[:: -1 if self._geometry.transposed else 1]
            tone_map = ":out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric" if hdr else ""
            scale = [("scale", f"{width}:{height}:flags=bicubic+accurate_rnd+full_chroma_int{tone_map}")]
            if frame.format.name == "yuv420p" and width < frame.width and not hdr:
                # Scaling the planes first takes fast routines, and leaves the exact ones only the colours to convert.
                scale[:0] = [("scale", f"{width}:{height}:flags=bicubic"), ("format", "yuv444p")]
            # The two fields are different moments. One of them, stretched, is a picture without combing.
            field = [("field", "top")] if frame.interlaced_frame else []
            across, down = self._geometry.packing.value
            eye = [("crop", f"iw/{across}:ih/{down}:0:0")] if across * down > 1 else []
            self._kind, self._graph = kind, _graph(frame, *field, *eye, *scale, ("format", "rgb24"))
        self._graph.vpush(frame)
        return np.asarray(self._graph.vpull().to_ndarray(), np.uint8)


def _graph(frame: av.VideoFrame, *filters: tuple[str, str]) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(frame.time_base or Fraction(1, 1000)),
        colorspace=str(int(frame.colorspace)),
        range=str(int(frame.color_range)),
    )
    graph.link_nodes(source, *(graph.add(*stage) for stage in filters), graph.add("buffersink")).configure()
    return graph
