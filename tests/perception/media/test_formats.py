"""Whatever a recorder, editor or phone writes gives the pictures of a clean MP4."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from perception.media import Recording
from tests.videos import TISSUE, clock, read_clock, write_video

X265 = {"x265-params": "log-level=none:pools=none:frame-threads=1", "preset": "ultrafast"}
KINDS = {
    "clean.mp4": {},
    "late-start.mp4": {"offset": 10},
    "late-start.mkv": {"offset": 10},
    "late-start.ts": {"offset": 1000},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "streamed.mkv": {"container_options": {"live": "1"}},
    "one-keyframe.mp4": {"options": {"g": "1000"}},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0", "g": "7"}},
    "open-gop.avi": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0", "g": "7"}},
    "b-frames.avi": {},
    "raw.h264": {},
    "raw.hevc": {"codec": "libx265", "options": X265},
    "flash.flv": {},
    "windows.wmv": {"codec": "wmv2"},
    "dvd.mpg": {"codec": "mpeg2video", "fps": 25, "options": {"bf": "2"}},
    "studio.mxf": {"codec": "mpeg2video", "fps": 25},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "ten-bit.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": X265},
    "prores.mov": {"codec": "prores_ks", "pix_fmt": "yuv422p10le"},
    "odd-size.mkv": {"codec": "ffv1", "pix_fmt": "bgr0", "draw": lambda time: clock(time, (161, 121))},
    "full-range.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "grabber.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "fps": 25},
    "uncompressed.y4m": {"codec": "rawvideo"},
    "ntsc.mp4": {"fps": 30000 / 1001},
}


def images(path, **options):
    return [picture.image for picture in Recording.open([path]).pictures(**options)]


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_gives_the_same_timeline(tmp_path, name):
    recording = Recording.open([write_video(tmp_path / name, 4, **KINDS[name])])
    pictures = list(recording.pictures())
    assert recording.duration == pytest.approx(4, abs=0.01)
    assert [picture.start for picture in pictures[:4]] == [0, 1, 2, 3]
    assert pictures[-1].end == recording.duration
    for picture in pictures:
        assert read_clock(picture.image) == pytest.approx(picture.start, abs=0.15)
        assert picture.image[40, 80].tolist() == pytest.approx(TISSUE, abs=6)
    for picture in recording.pictures(fps=5):
        (alone,) = recording.pictures(5, picture.start, picture.end)
        assert np.array_equal(alone.image, picture.image)


@pytest.mark.parametrize("name", ["no extension", "wrong.jpg", "%03d.png", "concat:a|b.mp4", "-i ü 手術.MP4"])
def test_the_name_does_not_matter(tmp_path, name):
    assert len(images(write_video(tmp_path / name, 2, format="mp4"))) == 2


def test_interlaced_video_has_no_combing(tmp_path):
    def woven(time):
        image = clock(time * 10)
        image[1::2] = clock(time * 10 + 2)[1::2]
        return image

    interlaced = write_video(tmp_path / "i.mp4", 2, draw=woven, options={"flags": "+ildct+ilme", "crf": "10"})
    twin = write_video(tmp_path / "p.mp4", 2, draw=lambda time: clock(time * 10))
    for image, expected in zip(images(interlaced), images(twin), strict=True):
        brightness = [0.299, 0.587, 0.114]  # The encoder's colour planes have mixed the fields already.
        assert distance(image[70:] @ brightness, expected[70:] @ brightness) < 2
        assert distance(image[70::2] @ brightness, image[71::2] @ brightness) < 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_is_applied(tmp_path, degrees, mirrored):
    path = write_video(tmp_path / "phone.mp4", 1, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    expected = np.rot90(clock(0), degrees // 90)[:, :: -1 if mirrored else 1]
    recording = Recording.open([path])
    assert (recording.height, recording.width) == expected.shape[:2]
    assert distance(images(path)[0], expected) < 3


def test_pixels_are_made_square(tmp_path):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    recording = Recording.open([write_video(tmp_path / "wide.mp4", 1, prepare=anamorphic)])
    assert (recording.width, recording.height) == (320, 120)
    assert next(recording.pictures()).image.shape == (120, 320, 3)


def test_large_pictures_are_scaled_down_but_report_their_size(tmp_path):
    path = write_video(tmp_path / "4k.mp4", 1, 1, draw=lambda time: clock(time, (3840, 2160)))
    (picture,) = Recording.open([path]).pictures()
    assert (picture.width, picture.height, picture.image.shape) == (3840, 2160, (540, 960, 3))


def write_tagged(path, pixels, **tags):
    with av.open(str(path), "w") as out:
        stream = out.add_stream("libx264", rate=1)
        stream.width, stream.height, stream.pix_fmt = pixels.width, pixels.height, pixels.format.name
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        out.mux([*stream.encode(pixels), *stream.encode(None)])
    return path


@pytest.mark.parametrize("full_range", [False, True])
def test_the_colour_matrix_and_range_are_honoured(tmp_path, full_range):
    frame = av.VideoFrame.from_ndarray(clock(0), "rgb24")
    frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range=1 + full_range)
    path = write_tagged(tmp_path / "hd.mp4", frame, colorspace=1, color_range=1 + full_range)
    assert images(path)[0][40, 80].tolist() == pytest.approx(TISSUE, abs=3)


def test_high_dynamic_range_is_brought_back_to_ordinary_colours(tmp_path):
    frame = av.VideoFrame.from_ndarray(clock(0), "rgb24")
    graph = av.filter.Graph()
    to_hdr = "in_transfer=bt709:in_primaries=bt709:out_transfer=arib-std-b67:out_primaries=bt2020"
    graph.link_nodes(
        graph.add_buffer(width=160, height=120, format="rgb24", time_base=Fraction(1)),
        graph.add("scale", f"{to_hdr}:out_color_matrix=bt2020"),
        graph.add("format", "yuv420p10le"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    hdr = graph.vpull()
    path = write_tagged(tmp_path / "hdr.mp4", hdr, colorspace=9, color_primaries=9, color_trc=hdr.color_trc)
    assert images(path)[0][40, 80].tolist() == pytest.approx(TISSUE, abs=12)


def test_takes_that_were_joined_byte_for_byte_play_on(tmp_path):
    first = write_video(tmp_path / "a.ts", 3, offset=50)
    second = write_video(tmp_path / "b.ts", 3, draw=lambda time: clock(time + 3, (320, 240)), offset=2)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    pictures = list(Recording.open([first]).pictures())
    assert [read_clock(picture.image) for picture in pictures] == pytest.approx(range(6), abs=0.2)
    assert [picture.width for picture in pictures] == [160] * 3 + [320] * 3


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.mov"])
@pytest.mark.parametrize(("codec", "size"), [("mjpeg", (640, 480)), ("mpeg4", (160, 120))])
def test_a_cover_picture_is_not_the_recording(tmp_path, name, codec, size):
    with av.open(str(write_video(tmp_path / "clip.mp4", 4))) as clip, av.open(str(tmp_path / name), "w") as out:
        cover = out.add_stream(codec, rate=Fraction(1, 9), width=size[0], height=size[1])
        cover.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        video = out.add_stream_from_template(clip.streams.video[0])
        out.mux([*cover.encode(av.VideoFrame.from_ndarray(clock(20, size), "rgb24")), *cover.encode(None)])
        for packet in clip.demux():
            if packet.size:
                packet.stream = video
                out.mux(packet)
    recording = Recording.open([tmp_path / name])
    assert (recording.duration, recording.width) == (4, 160)
    assert [read_clock(image) for image in images(tmp_path / name, start=1)] == pytest.approx([1, 2, 3], abs=0.15)


def test_sound_that_runs_on_is_not_footage(tmp_path):
    with av.open(str(tmp_path / "talk.mkv"), "w") as out:
        audio, video = out.add_stream("pcm_s16le", rate=8000, layout="mono"), out.add_stream("mpeg4", rate=1)
        for second in range(6):
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            sound.sample_rate, sound.pts = 8000, second * 8000
            out.mux(audio.encode(sound))
            if second < 2:
                out.mux(video.encode(av.VideoFrame.from_ndarray(clock(second), "rgb24")))
    assert Recording.open([tmp_path / "talk.mkv"]).duration == 2


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.bmp", "RGB"),
        ("a.webp", "RGB"),
        ("a.heic", "RGB"),
    ],
)
def test_a_still_image_lasts_one_second(tmp_path, name, mode):
    Image.fromarray(clock(5)).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    (picture,) = Recording.open([tmp_path / name]).pictures(fps=5)
    assert (picture.start, picture.end) == (0, 1)
    assert distance(picture.image, clock(5)) < 3


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(clock(5))).save(tmp_path / "a.jpg", exif=exif)
    assert distance(images(tmp_path / "a.jpg")[0], clock(5)) < 3


def test_sixteen_bit_grey_keeps_its_brightness(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "a.tiff")
    assert (images(tmp_path / "a.tiff")[0] == 100).all()


def test_an_animation_is_a_video(tmp_path):
    frames = [Image.fromarray(clock(time)) for time in range(3)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=1000)
    assert [read_clock(image) for image in images(tmp_path / "a.gif")] == pytest.approx(range(3), abs=0.15)
