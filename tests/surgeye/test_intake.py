"""What of an upload is stored, and what a second upload mends."""

import io
import shutil
from contextlib import nullcontext

import av
import numpy as np
import pydicom
import pytest
from PIL import Image

from perception.errors import InputError
from perception.media import Recording
from tests.videos import PATIENT, add_sound_and_a_name, clock, damage, write_dicom, write_video

FRAMES = np.stack([clock(index) for index in range(3)])


def wrapped(name, spoil=lambda path: path, **options):
    return lambda path: write_dicom(path, video=spoil(write_video(path.with_name(name), 3, **options)), fragments=3)


def turned_and_wide(stream):
    stream.set_display_rotation(90)
    stream.codec_context.sample_aspect_ratio = 2


def jpeg(path):
    dataset = pydicom.dcmread(write_dicom(path, frames=FRAMES, FrameTime=400))
    exif, pictures = Image.Exif(), [io.BytesIO() for _ in FRAMES]
    exif[0x010E] = PATIENT
    for frame, picture in zip(FRAMES, pictures, strict=True):
        Image.fromarray(frame).save(picture, "JPEG", exif=exif, comment=PATIENT)
    dataset.PixelData = pydicom.encaps.encapsulate([picture.getvalue() for picture in pictures])
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = (
        pydicom.uid.JPEGBaseline8Bit,
        "YBR_FULL_422",
    )
    dataset.save_as(path)


def palette(path):
    dataset = pydicom.dcmread(write_dicom(path))
    dataset.set_pixel_data(FRAMES[0, :, :, 0], "PALETTE COLOR", 8)
    for shift, colour in enumerate(("Red", "Green", "Blue")):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(
            f"{colour}PaletteColorLookupTableData", "OW", (np.arange(256, dtype="<u2") << 8 >> shift).tobytes()
        )
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    pydicom.dcmwrite(path, dataset)


DICOM = {
    "mp4": wrapped("a.mp4", prepare=add_sound_and_a_name),
    "transport stream": wrapped("a.ts", prepare=add_sound_and_a_name, offset=7),
    "program stream": wrapped("a.mpg", fps=25, codec="mpeg2video", options={"bf": "2"}),
    "blu-ray": wrapped("a.m2ts", format="mpegts", container_options={"mpegts_m2ts_mode": "1"}),
    "lost packets": wrapped("a.ts", lambda path: damage(path, 1.2, 1.3)),
    "bare stream": wrapped("a.h264"),
    "variable rate": wrapped("a.mp4", times=[0, 0.1, 0.2, 2, 2.9]),
    "turned": wrapped("a.mp4", prepare=turned_and_wide),
    "damaged": wrapped("a.mp4", lambda path: damage(path, 1.2, 1.4)),
    "frames": lambda path: write_dicom(path, frames=FRAMES, FrameTimeVector=[0, 300, 900], ImageComments=PATIENT),
    "jpeg": jpeg,
    "palette": palette,
}


@pytest.mark.parametrize("make", DICOM.values(), ids=list(DICOM))
def test_of_a_dicom_file_only_pixels_and_timing_are_stored(service, client, tmp_path, make):
    make(path := tmp_path / "IM1")
    dataset = pydicom.dcmread(path)
    dataset.preamble, dataset.file_meta.SourceApplicationEntityTitle = PATIENT.encode().ljust(128), "Madeup"
    dataset.ImagePresentationComments = PATIENT
    dataset.private_block(0x7FE1, "After the pixels", create=True).add_new(1, "LO", PATIENT)
    dataset.save_as(path)

    case = client.post("/v1/cases", files={"file": path.read_bytes()}).json()
    stored = b"".join(file.read_bytes() for file in service.settings.home.rglob("*") if "part" in file.name)
    assert stored and not any(secret in stored for secret in (b"Madeup", dataset.SOPInstanceUID.encode()))
    with av.open(io.BytesIO(stored)) if stored[128:132] != b"DICM" else nullcontext() as video:
        assert not video or all(packet.stream.type == "video" for packet in video.demux() if packet.size)
    kept, original = service.recording(case["id"]), Recording.open([path])
    assert (kept.duration, kept.width, kept.height) == (original.duration, original.width, original.height)
    for a, b in zip(kept.pictures(5), original.pictures(5), strict=True):
        assert a.start == b.start and np.array_equal(a.image, b.image)


def test_a_dicom_file_that_is_refused_is_named_and_leaves_nothing(service, client, tmp_path):
    reply = client.post("/v1/cases", files={"file": ("IM1", write_dicom(tmp_path / "a").read_bytes())})
    assert reply.json()["detail"] == "Cannot read IM1: it is a DICOM file without pictures."
    assert not list(service.settings.home.glob("media/*"))


def test_a_dicom_file_that_an_earlier_release_stored_whole_is_stripped_when_it_is_added_again(service, tmp_path):
    case = service.add_case(path := write_dicom(tmp_path / "IM1", frames=FRAMES))
    stored = shutil.copy(path, service.store.media.local_path(case.parts[0]))
    assert service.recording(case.id).duration == 3
    assert service.add_case(path).id == case.id and PATIENT.encode() not in stored.read_bytes()


@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_adding_a_file_again_restores_its_footage(make_service, operation, storage, request):
    service = make_service(storage_url=request.getfixturevalue("s3_url") if storage == "s3" else None)
    case, media = service.add_case([operation] * 2), service.store.media
    media.delete_case(case.id)
    assert service.add_case([operation] * 2).id == case.id and service.recording(case.id).duration == 200
    media.put(case.parts[1], io.BytesIO(operation.read_bytes()[:999]))
    with pytest.raises(InputError, match="truncated"):
        service.recording(case.id)
    assert service.add_case([operation] * 2).id == case.id and service.recording(case.id).duration == 200


@pytest.mark.parametrize("name", ["operation.mp4", "renamed.mp4"])
def test_missing_footage_says_what_to_do_without_a_path(service, client, operation, name):
    case = service.add_case(operation)
    service.store.media.delete_case(case.id)
    for route in ("video", "picture", "playback", "clip?start=0&end=1"):
        detail = client.get(f"/v1/cases/{case.id}/{route}").json()["detail"]
        assert "Upload the same file again" in detail and "/" not in detail
    client.post("/v1/cases", files={"file": (name, operation.read_bytes())})
    assert client.get(f"/v1/cases/{case.id}/video").content == operation.read_bytes()
