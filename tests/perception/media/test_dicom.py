import io
import logging
import re
import struct
from pathlib import Path

import av
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from perception.errors import InputError, TooLargeError
from perception.media import Recording, dicom
from perception.media.strip import stripped
from tests.videos import PATIENT, clock, read_clock, write_dicom, write_video


@pytest.mark.parametrize("fragments", [1, 5])
@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_video_gives_the_frames_of_the_bare_clip(tmp_path, caplog, name, fragments):
    caplog.set_level(logging.DEBUG)
    clip = write_video(tmp_path / name, 2)
    wrapped = Recording.open([write_dicom(tmp_path / "IM0001", video=clip, fragments=fragments)])
    for a, b in zip(wrapped.pictures(5), Recording.open([clip]).pictures(5), strict=True):
        assert a.start == b.start and np.array_equal(a.image, b.image)
    assert PATIENT not in caplog.text


def test_a_run_of_frames_follows_its_frame_time(tmp_path):
    frames = np.stack([clock(index / 2) for index in range(6)])
    recording = Recording.open([write_dicom(tmp_path / "a.dcm", frames=frames, FrameTime=500)])
    assert recording.duration == 3
    assert [read_clock(picture.image) for picture in recording.pictures(start=1)] == pytest.approx([1, 2], abs=0.15)


def test_a_single_frame_is_a_still(tmp_path):
    (picture,) = Recording.open([write_dicom(tmp_path / "a.dcm", frames=clock(3))]).pictures()
    assert np.array_equal(picture.image, clock(3))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_truncated_file_is_refused_without_naming_the_patient(tmp_path, share):
    video = write_dicom(tmp_path / "a.dcm", video=write_video(tmp_path / "a.mp4", 2))
    for path in (video, write_dicom(tmp_path / "b.dcm", frames=clock(3))):
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
        with pytest.raises(InputError, match="truncated") as refusal:
            Recording.open([path])
        assert PATIENT not in str(refusal.value)


def test_a_report_is_refused(tmp_path):
    with pytest.raises(InputError, match="without pictures"):
        Recording.open([write_dicom(tmp_path / "a.dcm")])


SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
SPOILT = {"MR_truncated", "badVR", "JPEG2000-embedded-sequence-delimiter", "meta_missing_tsyntax", "nested_priv_SQ"}


def picture_of(path):
    """As it is stored, which must be what the file itself gives."""
    with path.open("rb") as file, stripped(file, path.name) as kept:
        content = kept.read()
    image = next(Recording.open([lambda: io.BytesIO(content)]).pictures()).image
    assert np.array_equal(image, next(Recording.open([path]).pictures()).image)
    name = str(pydicom.dcmread(path, force=True).get("PatientName", "")).encode()
    assert len(name) < 5 or name not in content
    return image


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.filterwarnings("ignore")
def test_every_sample_of_pydicom_with_pictures_is_read():
    paths = [path for path in SAMPLES.glob("*.dcm") if "PixelData" in pydicom.dcmread(path, force=True)]
    images = {path.stem: picture_of(path) for path in paths if path.stem not in SPOILT}
    assert len(images) > 55 and all(image.max() > 100 for image in images.values())
    for pattern, twin in (("MR_small", "MR_small"), ("SC_rgb_(dcmtk|gdcm|jls|rle|jpeg_.*(gdcm|dcmtk))", "SC_rgb_rle")):
        assert all(distance(image, images[twin]) < 6 for name, image in images.items() if re.match(pattern, name))
    assert distance(images["SC_rgb_jpeg"], images["SC_rgb_jpeg_dcmd"]) < 3
    assert distance(images["JPEG-lossy"], images["JPGExtended"]) < 1
    for name in SPOILT:
        with pytest.raises(InputError, match="DICOM"):
            Recording.open([SAMPLES / f"{name}.dcm"])


def pillow(image, format, **options):
    Image.fromarray(image).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def unmarked_jpeg(image, **options):
    content = pillow(image, "JPEG", quality=95, **options)
    return content[:2] + content[4 + content[5] :]


def jpeg_ls(image):
    codec = av.CodecContext.create("jpegls", "w")
    codec.height, codec.width, codec.pix_fmt = *image.shape[:2], "rgb24"
    return bytes(codec.encode(av.VideoFrame.from_ndarray(image, "rgb24"))[0])


def lossless_jpeg(image):
    """Each value as its difference from the one to its left, with a five-bit code for the size of that."""
    values = image.astype(int)
    predicted = np.roll(values, 1, axis=1)
    predicted[:, 0] = [[128] * 3, *values[:-1, 0]]
    bits = "".join(
        f"{size:05b}" + (f"{step + (2**size - 1) * (step < 0):0{size}b}" if size else "")
        for step in (values - predicted).ravel().tolist()
        for size in [step.bit_length()]
    )
    data = int(bits + "1" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8)).replace(b"\xff", b"\xff\0")
    segments = {
        0xE0: b"JFIF\0\1\1\0\0\1\0\1\0\0",
        0xC3: struct.pack(">BHHB", 8, *image.shape) + bytes([1, 17, 0, 2, 17, 0, 3, 17, 0]),
        0xC4: bytes([0, 0, 0, 0, 0, 9, *[0] * 11, *range(9)]),
        0xDA: bytes([3, 1, 0, 2, 0, 3, 0, 1, 0, 0]),
    }
    head = b"".join(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments.items())
    return b"\xff\xd8" + head + data + b"\xff\xd9"


CODECS = {
    "YCbCr tagged RGB": (uid.JPEGBaseline8Bit, lambda image: pillow(image, "JPEG", quality=95), 3),
    "the same, unmarked": (uid.JPEGBaseline8Bit, unmarked_jpeg, 3),
    "the same, in full colour": (uid.JPEGBaseline8Bit, lambda image: unmarked_jpeg(image, subsampling=0), 3),
    "really RGB": (uid.JPEGBaseline8Bit, lambda image: pillow(image, "JPEG", quality=95, keep_rgb=True), 3),
    "JPEG Lossless": (uid.JPEGLosslessSV1, lossless_jpeg, 0),
    "JPEG-LS": (uid.JPEGLSLossless, jpeg_ls, 0),
    "JPEG 2000": (uid.JPEG2000Lossless, lambda image: pillow(image, "JPEG2000", comment=PATIENT, no_jp2=True), 0),
    "a JPEG 2000 file": (uid.JPEG2000Lossless, lambda image: pillow(image, "JPEG2000", comment=PATIENT), 0),
}


def wrap(path, syntax, content):
    dataset = pydicom.dcmread(write_dicom(path, frames=clock(3)))
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = pydicom.encaps.encapsulate([content]), syntax
    dataset["PixelData"].is_undefined_length = True
    dataset.save_as(path)
    return path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("syntax", "encode", "loss"), CODECS.values(), ids=list(CODECS))
def test_a_compressed_frame_gives_the_picture_in_its_true_colours(tmp_path, syntax, encode, loss):
    assert distance(picture_of(wrap(tmp_path / "a.dcm", syntax, encode(clock(3)))), clock(3)) <= loss
    with pytest.raises(InputError, match="damaged"):
        Recording.open([wrap(tmp_path / "b.dcm", syntax, encode(clock(3, (40, 30))))])


def test_an_unknown_transfer_syntax_is_named(tmp_path):
    path = wrap(tmp_path / "a.dcm", uid.JPEG2000MCLossless, b"\xff\x4f")
    with pytest.raises(InputError, match=r"JPEG 2000 Part 2.* is not supported"):
        Recording.open([path])


RAMP = np.tile(np.arange(256), (4, 1))
TABLE = pydicom.Dataset()
TABLE.add_new("LUTDescriptor", "US", [256, 500, 8])
TABLE.add_new("LUTData", "US", list(range(255, -1, -1)))
TABLE.LUTExplanation = PATIENT


@pytest.mark.parametrize(
    ("stored", "colours", "fields"),
    [
        (RAMP * 257, "MONOCHROME2", {}),
        (RAMP * 4 + 900, "MONOCHROME2", {}),
        (4095 - RAMP * 16, "MONOCHROME1", {}),
        (RAMP * 2 - 300, "MONOCHROME2", {}),
        (RAMP + 40000, "MONOCHROME2", {"WindowCenter": [40128, 5], "WindowWidth": [256, 5]}),
        (RAMP, "MONOCHROME2", {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": -744, "WindowWidth": 512}),
        (755 - RAMP, "MONOCHROME2", {"VOILUTSequence": [TABLE]}),
        (np.dstack([RAMP * 4] * 3), "RGB", {}),
    ],
    ids=["full", "narrow", "inverted", "signed", "window", "rescaled", "table", "colour"],
)
def test_more_than_eight_bits_are_windowed(tmp_path, stored, colours, fields):
    dataset = pydicom.dcmread(path := write_dicom(tmp_path / "a.dcm", **fields))
    dataset.set_pixel_data(stored.astype("i2" if stored.min() < 0 else "u2"), colours, 16)
    dataset.save_as(path)
    assert np.abs(picture_of(path)[..., 0] - RAMP).max() <= 1


@pytest.mark.parametrize("implicit", [False, True])
def test_a_file_without_the_preamble_is_read_and_stripped_too(tmp_path, implicit):
    dataset = pydicom.Dataset(pydicom.dcmread(write_dicom(tmp_path / "a.dcm", frames=clock(3))))
    dataset.preamble, dataset.file_meta = None, pydicom.FileMetaDataset()
    pydicom.dcmwrite(tmp_path / "IM1", dataset, implicit_vr=implicit, little_endian=True)
    assert b"DICM" not in (tmp_path / "IM1").read_bytes()
    assert np.array_equal(picture_of(tmp_path / "IM1"), clock(3))


def test_a_deflated_file_has_a_limit(monkeypatch):
    monkeypatch.setattr(dicom, "MAX_INFLATED", 10**5)
    with pytest.raises(TooLargeError, match="inflates"):
        Recording.open([SAMPLES / "image_dfl.dcm"])
