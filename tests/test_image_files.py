"""Deep images, valid files that Pillow refuses, and what is passed over."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from ttlkit.inputs.folders import find_photos
from ttlkit.inputs.image_formats import PassedOver
from ttlkit.inputs.images import open_image
from ttlkit.support.errors import ImageError

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
GREY = NOISE[..., :1].repeat(3, axis=2)


def same(photo, expected):
    return np.array_equal(np.asarray(open_image(photo)), expected)


def saved(format, values=NOISE, **options):
    file = io.BytesIO()
    Image.fromarray(values).save(file, format, **options)
    return file.getvalue()


def tiff(values, photometric="rgb", **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, photometric=photometric, **options)
    return file.getvalue()


def planar(values, **options):
    return tiff(values.transpose(2, 0, 1), planarconfig="separate", **options)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png16(values):
    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def opaque(values):
    return np.dstack([values, np.full(values.shape[:2], 65535, np.uint16)])


DEEP_FILES = {
    "tiff": (tiff, NOISE),
    "big-endian tiff": (lambda v: tiff(v, byteorder=">"), NOISE),
    "deflated tiff": (lambda v: tiff(v, compression="zlib", predictor=True), NOISE),
    "tiled tiff": (lambda v: tiff(v, tile=(16, 16)), NOISE),
    "tiff with alpha": (lambda v: tiff(opaque(v), extrasamples=["unassalpha"]), NOISE),
    "turned tiff": (lambda v: tiff(np.rot90(v), extratags=[(274, "H", 1, 6)]), NOISE),
    "planar tiff": (planar, NOISE),
    "deflated planar tiff": (lambda v: planar(v, compression="zlib"), NOISE),
    "turned planar tiff": (lambda v: planar(np.rot90(v), extratags=[(274, "H", 1, 6)]), NOISE),
    "grey tiff": (lambda v: tiff(v[..., 0], "minisblack"), GREY),
    "png": (png16, NOISE),
    "png with alpha": (lambda v: png16(opaque(v)), NOISE),
    "grey png": (lambda v: png16(v[..., :1]), GREY),
    "grey png with alpha": (lambda v: png16(opaque(v[..., :1])), GREY),
    "ppm": (lambda v: b"P6 64 48 65535\n" + v.astype(">u2").tobytes(), NOISE),
}


@pytest.mark.parametrize("kind", DEEP_FILES)
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_any_depth_in_a_16_bit_file_gives_the_8_bit_picture(kind, bits):
    write, expected = DEEP_FILES[kind]
    values = NOISE.astype(np.uint16) << (bits - 8) | NOISE[::-1] >> (16 - bits)
    assert same(values, NOISE)
    assert same(write(values), expected)
    opened = Image.open(io.BytesIO(write(values)))
    assert same(opened, expected) and same(opened, expected)


@pytest.mark.parametrize("factor", [256, 257])
def test_a_dark_picture_that_was_widened_to_16_bits_stays_dark(factor):
    assert same(tiff((NOISE // 20).astype(np.uint16) * factor), NOISE // 20)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_float_tiffs_are_read(dtype):
    values = (NOISE / 255).astype(dtype)
    assert same(tiff(values), NOISE) and same(planar(values, compression="zlib"), NOISE)
    assert same(tiff(values[..., 0], "minisblack"), GREY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tiff(NOISE.astype("float32") * 9), "0 to 2295 have no known scale"),
        (tiff(np.zeros((8, 8, 13), "uint16"), "minisblack", planarconfig="contig"), "13 bands"),
        (planar(NOISE.astype("uint16"), photometric="minisblack"), "3 bands"),
        (tiff((NOISE / 255).astype("float32"))[:-400], "damaged"),
        (b"\xff\x0a" + bytes(99), "JPEG XL"),
    ],
    ids=["bright floats", "multispectral", "grey planes", "cut", "jxl"],
)
def test_a_file_that_is_not_read_gives_the_true_cause(content, cause):
    with pytest.raises(ImageError, match=cause):
        open_image(content)


@pytest.mark.parametrize("after_the_pixels", [False, True])
def test_a_png_with_a_large_text_is_read_and_still_turned(after_the_pixels):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>')
    data = saved("PNG", np.rot90(NOISE), pnginfo=notes)
    at = -12 if after_the_pixels else 33
    assert same(data[:at] + chunk(b"zTXt", b"notes\0\0" + zlib.compress(b"x" * 3_000_000)) + data[at:], NOISE)


def test_a_large_profile_in_a_png_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    found = np.asarray(open_image(saved("PNG", icc_profile=swapped + bytes(2_000_000))))
    assert np.abs(found.astype(int) - NOISE[..., ::-1]).mean() < 1


JPEGS = [saved("JPEG", **options) for options in ({}, {"progressive": True}, {"restart_marker_rows": 1})]


@pytest.mark.parametrize("data", JPEGS, ids=["plain", "progressive", "restarts"])
@pytest.mark.parametrize("lacking", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(data, lacking):
    assert same(data[:-lacking], np.asarray(Image.open(io.BytesIO(data))))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(JPEGS), st.integers(8, 1500))
def test_a_jpeg_that_lacks_pixels_is_still_refused(data, lacking):
    with pytest.raises(ImageError, match="damaged or incomplete"):
        open_image(data[:-lacking])


def test_a_jpeg_that_is_cut_at_a_restart_marker_is_refused():
    with pytest.raises(ImageError, match="damaged or incomplete"):
        open_image(JPEGS[2][: JPEGS[2].rindex(b"\xff\xd1")])


def test_a_progressive_jpeg_that_is_cut_between_scans_is_refused():
    with pytest.raises(ImageError, match="damaged or incomplete"):
        open_image(JPEGS[1][: JPEGS[1].rindex(b"\xff\xc4")])


def test_raw_and_jpeg_xl_files_are_counted_and_never_read_as_their_thumbnail(tmp_path):
    for name in ("a.jpg", "a.NEF", "b.dng", "c.jxl", "notes.txt", ".d.cr2"):
        (tmp_path / name).write_bytes(saved("TIFF"))
    with pytest.warns(PassedOver, match="1 JPEG XL file and 2 camera RAW files"):
        assert find_photos(tmp_path) == [tmp_path / "a.jpg"]
    with pytest.raises(ImageError, match="camera RAW"):
        open_image(tmp_path / "a.NEF")


def test_further_pages_of_a_tiff_are_reported_but_its_thumbnail_is_not(tmp_path):
    (tmp_path / "a.tif").write_bytes(saved("TIFF", save_all=True, append_images=[Image.fromarray(GREY)] * 2))
    with pytest.warns(PassedOver, match=r"a\.tif has 3 pages"):
        assert same(tmp_path / "a.tif", NOISE)
    with tifffile.TiffWriter(tmp_path / "b.tif") as writer:
        writer.write(NOISE)
        writer.write(NOISE[::4, ::4], subfiletype=1)
    with warnings.catch_warnings(action="error"):
        assert same(tmp_path / "b.tif", NOISE)
