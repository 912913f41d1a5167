import errno
import stat
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image

from ttlkit.support.errors import InputError
from ttlkit.support.files import replacing
from ttlkit.support.outputs import save_output

resource = pytest.importorskip("resource")
NOISE = np.random.RandomState(0).randint(0, 256, (1000, 1000), dtype=np.uint8)


@contextmanager
def full_disk():
    """Writes fail beyond 100 kB, with an error that names no file, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(NOISE.tobytes()),
        lambda file: torch.save(torch.from_numpy(NOISE), file),
        lambda file: pq.write_table(pa.table({"x": NOISE.ravel()}), file),
        lambda file: Image.fromarray(NOISE).save(file, "JPEG"),
    ],
)
def test_a_full_disk_names_the_path_and_leaves_the_old_file(tmp_path, write):
    path = tmp_path / "a.bin"
    path.write_text("old")
    with pytest.raises(OSError) as caught, full_disk(), replacing(path) as file:
        write(file)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_text() == "new" and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_output_is_replaced_only_while_it_is_unedited(tmp_path):
    path = tmp_path / "new" / "a.md"
    save_output(path, b"first")
    save_output(path, b"second")
    assert path.read_text() == "second"
    path.write_text("second, and my note")
    with pytest.raises(InputError, match="was edited"):
        save_output(path, b"third")
    assert path.read_text() == "second, and my note"
