"""Small synthetic recordings whose pictures say when they were taken."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pydicom

TISSUE = (150, 70, 60)
PATIENT = "Testpatient^Madeup"


def clock(time, size=(160, 120)):
    """Tissue with a white bar whose position is the time, and a green mark in the top left corner."""
    width, height = size
    image = np.full((height, width, 3), TISSUE, np.uint8)
    left = round(time % 25 / 25 * (width - width // 20))
    image[height // 2 :, left : left + width // 20] = 240
    image[: height // 6, : width // 8] = (20, 200, 20)
    return image


def tissue(time, size=(240, 160)):
    """Blotches that drift to the left, with detail everywhere as in real footage."""
    blotches = np.random.default_rng(0).normal(0, 22, (size[1] // 8, 100, 1)) + TISSUE
    strip = cv2.resize(blotches.clip(0, 255).astype(np.uint8), (800, size[1]), interpolation=cv2.INTER_CUBIC)
    return np.roll(strip, -round(10 * time), axis=1)[:, : size[0]].copy()


def stereo(draw, stack, squeezed=False):
    """A `draw` of two eyes. The second is dimmer, a little lower, and has more parallax towards the bottom."""

    def both(time):
        first = draw(time)
        size = first.shape[1::-1]
        second = cv2.warpAffine(first, np.array([[1, -0.04, -3], [0, 1, 1]]), size, borderMode=cv2.BORDER_REFLECT)
        pair = stack([first, (0.9 * second).astype(np.uint8)])
        return cv2.resize(pair, size, interpolation=cv2.INTER_AREA) if squeezed else pair

    return both


def read_clock(image):
    """The time, modulo 25 s, that `clock` drew."""
    width = image.shape[1]
    bar = np.flatnonzero(image[image.shape[0] * 3 // 4, :, 2] > 150)
    return (bar.mean() - (width // 20 - 1) / 2) / (width - width // 20) * 25


def write_video(
    path,
    seconds=5,
    fps=10,
    *,
    draw=clock,
    times=None,
    offset=0,
    codec="libx264",
    pix_fmt="yuv420p",
    format=None,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encodes `draw(time)` at `times`, or at a steady rate, with a keyframe each second unless `options` differ."""
    rate = Fraction(fps).limit_denominator(1001)
    times = [index / rate for index in range(round(seconds * rate))] if times is None else times
    defaults = {"g": str(max(1, round(fps)))}
    if codec == "libx264":
        defaults |= {"preset": "veryfast", "crf": "18", "sc_threshold": "0"}
    with av.open(f"file:{path}", "w", format or _muxer(path), container_options=container_options or {}) as out:
        stream = out.add_stream(codec, rate=rate, options=defaults | (options or {}))
        stream.height, stream.width = draw(0.0).shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.thread_count = 1
        if prepare:
            prepare(stream)
        for time in times:
            frame = av.VideoFrame.from_ndarray(draw(float(time)), "rgb24")
            frame.pts, frame.time_base = round((time + offset) * rate), 1 / rate
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
    return path


def add_sound_and_a_name(stream):
    """A `prepare` for `write_video`."""
    stream.container.metadata["title"] = stream.metadata["handler_name"] = "Madeup Patient"
    sound = stream.container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = 8000, 0, Fraction(1, 8000)
    stream.container.mux([*sound.encode(frame), *sound.encode(None)])


def _muxer(path):
    suffix = path.suffix[1:].lower()
    return {"mkv": "matroska", "ts": "mpegts", "mpg": "mpeg", "wmv": "asf", "y4m": "yuv4mpegpipe"}.get(suffix, suffix)


def damage(path, start, end):
    """Overwrites the packets that are displayed in `[start, end)` with noise."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        packets = [p for p in container.demux(stream) if p.size]
        hit = [(p.pos, p.size) for p in packets if start <= (p.pts - stream.start_time) * p.time_base < end]
    content, noise = bytearray(path.read_bytes()), np.random.default_rng(0)
    for position, size in hit:
        content[position : position + size] = noise.bytes(size)
    path.write_bytes(content)
    return path


def write_dicom(path, *, video=None, fragments=1, frames=None, **fields):
    """Wraps an H.264 file, or an array of RGB frames, with a made-up patient."""
    dataset = pydicom.Dataset()
    dataset.update({"PatientName": PATIENT, "SOPClassUID": pydicom.uid.VideoEndoscopicImageStorage, **fields})
    dataset.SOPInstanceUID = pydicom.uid.generate_uid()
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.MPEG4HP41 if video else pydicom.uid.ExplicitVRLittleEndian
    if video:
        dataset.PixelData = pydicom.encaps.encapsulate([video.read_bytes()], fragments)
        dataset["PixelData"].VR = "OB"
    elif frames is not None:
        dataset.set_pixel_data(frames, "RGB", 8)
    dataset.save_as(path, enforce_file_format=True)
    return path
