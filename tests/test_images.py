import io
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from ttlkit.inputs.folders import find_photos
from ttlkit.inputs.images import MAX_ASPECT, open_image
from ttlkit.support.errors import ImageError, InputError

pillow_heif.register_heif_opener()

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
CORNERS = np.array([[[200, 60, 60], [60, 200, 60]], [[60, 60, 200], [220, 220, 220]]], np.uint8)
BLOCKS = CORNERS.repeat(32, axis=0).repeat(48, axis=1)  # survives lossy formats
GREY = NOISE[..., 0]


def pixels(photo):
    image = open_image(photo)
    assert image.mode == "RGB"
    return np.asarray(image)


def distance(photo, expected):
    found = pixels(photo)
    assert found.shape == expected.shape
    return np.abs(found.astype(int) - expected).mean()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def encoded(format):
    file = io.BytesIO()
    Image.fromarray(NOISE).save(file, format)
    return file.getvalue()


@pytest.mark.parametrize("extension", ["JPG", "png", "webp", "HEIC", "avif", "tiff", "gif", "bmp", "ppm"])
def test_path_image_and_array_give_the_same_pixels(tmp_path, extension):
    path = tmp_path / f"Föhn 猫.{extension}"
    Image.fromarray(BLOCKS).save(path)
    assert find_photos(tmp_path) == [path]
    assert distance(path, BLOCKS) < 4
    with Image.open(path) as image:
        assert distance(image, pixels(str(path))) == 0
        assert distance(np.asarray(image.convert("RGB")), pixels(path)) == 0


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, BLOCKS[:, ::-1]), (3, BLOCKS[::-1, ::-1]), (4, BLOCKS[::-1]), (5, BLOCKS.swapaxes(0, 1))]
    + [(6, np.rot90(BLOCKS)), (7, BLOCKS[::-1, ::-1].swapaxes(0, 1)), (8, np.rot90(BLOCKS, -1))],
)
def test_exif_orientation_is_applied_once(tmp_path, extension, orientation, stored):
    path = tmp_path / f"a.{extension}"
    Image.fromarray(stored).save(path, exif=exif(orientation))
    assert distance(path, BLOCKS) < 4
    upright = pixels(path)
    assert distance(open_image(path), upright) == 0
    with path.open("rb") as file, Image.open(file) as image:
        for photo in (image, image, ImageOps.exif_transpose(image)):
            assert distance(photo, upright) == 0


def test_unreadable_exif_and_profile_are_ignored(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    assert distance(tmp_path / "a.png", NOISE) == 0


def test_a_large_photo_is_turned_before_it_is_shrunk():
    large = np.tile(NOISE, (43, 33, 1))[:2049, :2051]  # odd sides, so the order matters
    turned = Image.fromarray(np.rot90(large))
    turned.info["exif"] = exif(6)
    assert distance(turned, np.asarray(Image.fromarray(large).reduce(2))) == 0
    assert open_image(large[:2047]).size == (2051, 2047)


@pytest.mark.parametrize(
    "name, size, shrunk",
    [
        ("a.jpg", (12000, 9000), (1125, 1500)),
        ("a.jpg", (16320, 12240), (1113, 1484)),  # a phone's 200 megapixels, which Pillow alone refuses
        ("a.tif", (12000, 9000), (1125, 1500)),
    ],
)
def test_the_largest_photos_open_without_a_warning(tmp_path, name, size, shrunk):
    Image.new("L", size, 90).save(tmp_path / name, compression="tiff_deflate")
    limit = Image.MAX_IMAGE_PIXELS
    with warnings.catch_warnings(action="error"):
        assert distance(tmp_path / name, np.full((*shrunk, 3), 90)) == 0
    assert limit == Image.MAX_IMAGE_PIXELS < 100_000_000  # the caller's own guard is back in place


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    data = bytearray(encoded("PNG"))
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ImageError, match="20000 x 20000.*200 megapixels"):
        open_image(tmp_path / "a.png")


def test_tiny_images_are_kept_and_thin_strips_keep_their_middle():
    assert distance(NOISE[:1, :1], NOISE[:1, :1]) == 0
    strip = np.tile(NOISE[:1], (1, 1001, 1))
    strip[:, :32000] = strip[:, -32000:] = 0
    assert MAX_ASPECT == 64 and distance(strip, NOISE[:1]) == 0


def test_transparency_is_laid_over_white(tmp_path):
    assert pixels(np.array([[[9, 9, 9, 0], [200, 0, 0, 255], [0, 0, 0, 51]]], np.uint8)).tolist() == [
        [[255, 255, 255], [200, 0, 0], [204, 204, 204]]
    ]
    palette = Image.fromarray(np.array([[0, 1]], np.uint8))
    palette.putpalette([0, 0, 0, 200, 0, 0])
    for name in ("a.png", "a.gif"):
        palette.save(tmp_path / name, transparency=0)
        assert pixels(tmp_path / name).tolist() == [[[255, 255, 255], [200, 0, 0]]]


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_stays_visible(ink):
    drawing = np.full((8, 8, 2), ink, np.uint8)
    drawing[..., 1] = np.eye(8) * 255
    assert (pixels(drawing)[..., 0] == np.where(np.eye(8), ink, 255 - ink)).all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", GREY),
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.pgm", GREY.astype(np.int32) * 257),
        ("a.tif", (GREY.astype(np.uint16) * 257).astype(">u2")),
        ("a.tif", GREY.astype(np.float32) / 255),
    ],
)
def test_deep_grey_is_scaled_not_clipped(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    for photo in (tmp_path / name, values, values[..., None]):
        assert distance(photo, np.dstack([GREY] * 3)) == 0


def test_cmyk_jpeg(tmp_path):
    Image.fromarray(BLOCKS).convert("CMYK").save(tmp_path / "a.jpg", quality=95)
    assert distance(tmp_path / "a.jpg", BLOCKS) < 2


@pytest.mark.parametrize("extension", ["gif", "png", "webp", "tiff"])
@pytest.mark.filterwarnings("ignore:.*2 pages")
def test_an_animation_gives_its_first_frame(tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    Image.fromarray(BLOCKS).save(path, save_all=True, append_images=[Image.fromarray(255 - BLOCKS)])
    assert distance(path, BLOCKS) < 4


def test_display_p3_is_converted_and_srgb_is_left_alone(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    p3 = bytearray(srgb)  # the same curves, with other primaries (as XYZ under D50)
    primaries = {b"rXYZ": (0.5151, 0.2412, -0.0011), b"gXYZ": (0.292, 0.6922, 0.0419)}
    for tag, xyz in (primaries | {b"bXYZ": (0.1571, 0.0666, 0.7841)}).items():
        (start,) = struct.unpack_from(">I", p3, p3.index(tag) + 4)
        struct.pack_into(">3i", p3, start + 8, *(round(value * 65536) for value in xyz))
    # sRGB's pure red is (0.9175, 0.2003, 0.1386) in Display P3.
    Image.new("RGB", (2, 2), (234, 51, 35)).save(tmp_path / "p3.png", icc_profile=bytes(p3))
    assert distance(tmp_path / "p3.png", np.full((2, 2, 3), (255, 0, 0))) < 2
    Image.fromarray(NOISE).save(tmp_path / "srgb.png", icc_profile=srgb)
    assert distance(tmp_path / "srgb.png", NOISE) == 0
    Image.fromarray(GREY).save(tmp_path / "mismatch.png", icc_profile=bytes(p3))
    assert distance(tmp_path / "mismatch.png", np.dstack([GREY] * 3)) == 0


def test_the_callers_image_is_not_changed_or_shared(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png", exif=exif(1))
    with Image.open(tmp_path / "a.png") as image, ThreadPoolExecutor(4) as pool:
        for result in pool.map(open_image, [image] * 8):
            assert (np.asarray(result) == NOISE).all()
            result.paste(0, (0, 0, 9, 9))
        assert (np.asarray(image) == NOISE).all() and "exif" in image.info


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (encoded("EPS"), "not an image in a supported format"),
        *[(encoded(name)[:-400], "damaged or incomplete") for name in ("JPEG", "PNG", "WEBP", "HEIF")],
    ],
    ids=["empty", "html", "eps", "jpeg", "png", "webp", "heic"],
)
def test_broken_files_give_the_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=cause):
        open_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        ("absent.jpg", "No such file"),
        (".", "folder"),
        ("https://example.org/a.jpg", "web address"),
        (None, "NoneType is not a photo"),
        (NOISE.transpose(2, 0, 1), "channels last"),
        (NOISE[None], "batch"),
        (NOISE[:0], "no pixels"),
        (NOISE.astype(float), "0 to 255 have no known scale"),
        (NOISE / 255 - 0.5, "no known scale"),
        (NOISE.astype(np.int64) * 2, "no known scale"),
        (np.full((4, 4), np.nan), "nan"),
        (np.array([["a"]]), "not pixels"),
    ],
)
def test_other_unusable_input_gives_the_cause(photo, cause):
    with pytest.raises(ImageError, match=cause):
        open_image(photo)


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "BMP"]), st.integers(0, 700), st.integers(0, 255))
def test_a_damaged_byte_gives_an_image_or_a_one_line_error(tmp_path_factory, format, place, value):
    data = bytearray(encoded(format))
    data[place] = value
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data)
    try:
        assert open_image(path).mode == "RGB"
    except ImageError as error:
        assert len(str(error).splitlines()) == 1


def test_folders_are_searched_without_clutter(tmp_path):
    photos = ["a/deep/c.HEIC", "a/z.jpeg", "b.JPG", "folder.jpg/d.png"]
    clutter = [".DS_Store", "._b.JPG", "notes.txt", ".git/a.png", "__MACOSX/b.jpg", "a/@eaDir/z.jpg"]
    for name in clutter + photos[::-1]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == [tmp_path / name for name in photos]
    assert find_photos(tmp_path / ".git") == [tmp_path / ".git/a.png"]
    with pytest.raises(InputError, match="absent"):
        find_photos(tmp_path / "absent")


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_links_are_followed_but_not_in_circles(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.jpg").touch()
    for link, target in [("a/to_b", "b"), ("b/to_a", "a"), ("a/up", ".")]:
        (tmp_path / link).symlink_to(tmp_path / target)
    assert find_photos(tmp_path / "a") == [tmp_path / "a/a.jpg", tmp_path / "a/to_b/b.jpg"]


def test_a_new_process_reads_heic_without_importing_torch(tmp_path):
    (tmp_path / "a.heic").write_bytes(encoded("HEIF"))
    code = (
        "import sys, ttlkit.inputs.classes, ttlkit.inputs.images; "
        "print(ttlkit.inputs.images.open_image(sys.argv[1]).size, 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.heic"], text=True)
    assert output.strip() == "(64, 48) False"
