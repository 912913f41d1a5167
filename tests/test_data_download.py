"""`ttlkit data`, with the real manifests pointed at small archives on a loopback server."""

import argparse
import errno
import hashlib
import io
import json
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from PIL import Image

from ttlkit.cli import data as command
from ttlkit.data import downloading, manifests
from ttlkit.data.downloading import download
from ttlkit.data.inventory import take_inventory
from ttlkit.data.manifests import read_manifest
from ttlkit.data.verifying import fingerprint, problems
from ttlkit.support.errors import InputError

Image.new("L", (8, 8)).save(_buffer := io.BytesIO(), "JPEG")
JPEG = _buffer.getvalue()
PAGE = b"\n<!DOCTYPE html><html>Quota exceeded</html>"
LIST = json.dumps({"test": [["Forest/1.jpg", 1, "Forest"], ["River/1.jpg", 8, "River"]]}).encode()
IMAGES = {"2750/Forest/1.jpg": JPEG, "2750/River/1.jpg": JPEG}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def tarred(files):
    """A value that is text makes a link to that place."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.asked.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        body = self.server.files[name]
        self.send_response(200)
        if self.server.says_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if name == self.server.cut else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut, server.says_length = {}, [], None, True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def served(server, name, contents, total, checksums=True):
    """The manifest `name`, with no address left but the server's, which holds `contents` in order."""
    manifest, items = read_manifest(name), []
    base = f"http://127.0.0.1:{server.server_port}"
    for item, data in zip(manifest.downloads, contents, strict=True):
        server.files[item.file] = data
        checksum = f"md5:{hashlib.md5(data).hexdigest()}" if checksums else ""
        url, mirror = item.url and f"{base}/{item.file}", item.mirror and f"{base}/mirror/{item.file}"
        items.append(replace(item, url=url, mirror=mirror, checksum=checksum))
    return replace(
        manifest, downloads=items, sizes={"test": total}, benchmark=replace(manifest.benchmark, total=total)
    )


def eurosat(server, checksums=True):
    return served(server, "eurosat", [LIST, zipped(IMAGES)], 2, checksums)


def coop(image, name):
    return json.dumps({"test": [[image, 0, name]]}).encode()


WATERBIRDS, TRAP_SET = "waterbird_complete95_forest2water2", b"image,label,patches\n" + b"a.jpg,0,0\n" * 5
ARCHIVES = {
    "imagenet-a": [tarred({"imagenet-a/n01498041/a.jpg": JPEG})],
    "imagenet-r": [tarred({"imagenet-r/n01443537/a.jpg": JPEG})],
    "imagenet-v2": [tarred({"imagenetv2-matched-frequency-format-val/0/a.jpeg": JPEG})],
    "imagenet-sketch": [zipped({"sketch/n01440764/a.JPEG": JPEG})],
    "flowers102": [coop("a.jpg", "rose"), tarred({"jpg/a.jpg": JPEG})],
    "dtd": [coop("grid/a.jpg", "grid"), tarred({"dtd/images/grid/a.jpg": JPEG})],
    "pets": [coop("a.jpg", "pug"), tarred({"images/a.jpg": JPEG})],
    "ucf101": [coop("Swing/a.jpg", "Swing"), zipped({"UCF-101-midframes/Swing/a.jpg": JPEG})],
    "caltech101": [
        coop("ant/a.jpg", "ant"),
        zipped({"caltech-101/101_ObjectCategories.tar.gz": tarred({"101_ObjectCategories/ant/a.jpg": JPEG})}),
    ],
    "aircraft": [
        tarred(
            {
                "fgvc-aircraft-2013b/data/images/1.jpg": JPEG,
                "fgvc-aircraft-2013b/data/images_variant_test.txt": b"1 A310",
            }
        )
    ],
    "food101": [coop("pho/a.jpg", "pho"), tarred({"food-101/images/pho/a.jpg": JPEG})],
    "waterbirds": [
        tarred(
            {
                f"{WATERBIRDS}/a.jpg": JPEG,
                f"{WATERBIRDS}/metadata.csv": b"img_filename,y,split,place\na.jpg,0,2,0",
            }
        )
    ],
    "metashift": [zipped({"metashifts/MetaDatasetCatDog/test/cat/cat(shelf)/a.jpg": JPEG})],
    "isic": [
        zipped(
            {
                "isic/ISIC2018_Task1-2_Training_Input/a.jpg": JPEG,
                "isic/trap-sets/isic_annotated_test1.csv": TRAP_SET,
            }
        )
    ],
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_each_archive_lands_in_the_first_layout_and_is_fetched_once(server, tmp_path, name):
    manifest = served(server, name, ARCHIVES[name], 1)
    found = download(manifest, tmp_path)
    assert found.root == tmp_path / manifest.images[0]
    assert found.present[0].path.read_bytes() == JPEG
    assert [path.name for path in tmp_path.iterdir()] == [manifest.images[0].split("/")[0]]
    download(manifest, tmp_path)
    assert server.asked == [item.file for item in manifest.downloads]


def test_sun397_takes_an_archive_that_was_saved_by_hand(server, tmp_path):
    contents = [coop("a/abbey/a.jpg", "abbey"), tarred({"SUN397/a/abbey/a.jpg": JPEG})]
    (tmp_path / "SUN397.tar.gz").write_bytes(contents[1])
    assert download(served(server, "sun397", contents, 1), tmp_path).root == tmp_path / "sun397/SUN397"
    assert server.asked == ["split_zhou_SUN397.json"]


def test_a_ttl_folder_only_needs_its_list(server, tmp_path):
    (tmp_path / "UCF101/Swing").mkdir(parents=True)
    (tmp_path / "UCF101/Swing/a.jpg").touch()
    assert download(served(server, "ucf101", ARCHIVES["ucf101"], 1), tmp_path).root == tmp_path / "UCF101"
    assert server.asked == ["split_zhou_UCF101.json"]


def test_a_partial_copy_is_completed_and_nothing_in_it_is_replaced(server, tmp_path):
    (tmp_path / "eurosat/2750/Forest").mkdir(parents=True)
    (tmp_path / "eurosat/2750/Forest/1.jpg").write_bytes(b"mine")
    download(eurosat(server), tmp_path)
    assert files_in(tmp_path / "eurosat/2750") == {"Forest/1.jpg": b"mine", "River/1.jpg": JPEG}


def test_a_dataset_folder_on_another_disk(server, tmp_path, monkeypatch):
    rename = Path.rename

    def within_a_folder_only(source, target):
        if source.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", within_a_folder_only)
    download(eurosat(server), tmp_path)
    assert files_in(tmp_path / "eurosat") == {"split_zhou_EuroSAT.json": LIST, **IMAGES}


@pytest.mark.parametrize(
    "fault, checksums, message",
    [
        ("cut", True, "transfer .* was cut short"),
        ("cut, length unsaid", True, "md5 checksum is"),
        ("cut, length unsaid", False, "cut short, damaged"),
        ("page", True, "web page"),
        ("page", False, "web page"),
        ("gone", True, "answered 404"),
    ],
)
def test_a_failed_download_leaves_no_images_and_the_next_one_works(
    server, tmp_path, fault, checksums, message
):
    manifest = eurosat(server, checksums)
    good = dict(server.files)
    server.cut, server.says_length = "EuroSAT.zip" if "cut" in fault else None, "unsaid" not in fault
    if fault == "page":
        server.files["EuroSAT.zip"] = PAGE
    if fault == "gone":
        del server.files["EuroSAT.zip"]
    with pytest.raises(InputError, match=f"EuroSAT.zip: .*{message}.*with a browser"):
        download(manifest, tmp_path)
    assert files_in(tmp_path) == {"eurosat/split_zhou_EuroSAT.json": LIST}
    server.files, server.cut = good, None
    assert len(download(manifest, tmp_path).present) == 2


def test_a_cut_tar_without_a_checksum_installs_none_of_its_files(server, tmp_path):
    noise = {f"{WATERBIRDS}/{i}.jpg": hashlib.shake_128(bytes([i])).digest(50_000) for i in range(4)}
    manifest = served(server, "waterbirds", [tarred(noise)], 1, checksums=False)
    server.cut, server.says_length = manifest.downloads[0].file, False
    with pytest.raises(InputError, match="cut short"):
        download(manifest, tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("bad", [PAGE, LIST[:20]])
def test_the_mirror_stands_in_for_a_bad_list(server, tmp_path, bad):
    manifest = eurosat(server, checksums=False)
    server.files |= {"split_zhou_EuroSAT.json": bad, "mirror/split_zhou_EuroSAT.json": LIST}
    assert len(download(manifest, tmp_path).present) == 2


@pytest.mark.parametrize(
    "name, archive",
    [
        ("imagenet-a", tarred({"imagenet-a/n01498041/a.jpg": JPEG, "../../../../escaped": b"x"})),
        ("imagenet-a", tarred({"link": "../../../..", "link/escaped": b"x"})),
        ("imagenet-sketch", zipped({"sketch/n01440764/a.JPEG": JPEG, "../../../../escaped": b"x"})),
    ],
    ids=["tar path", "tar link", "zip path"],
)
def test_an_archive_that_reaches_outside_is_refused(server, tmp_path, name, archive):
    with pytest.raises(InputError, match="unsafe"):
        download(served(server, name, [archive], 1), tmp_path / "data")
    assert files_in(tmp_path) == {}


def test_a_full_disk_while_unpacking_keeps_the_transfer(server, tmp_path, monkeypatch):
    def full(archive, folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    manifest = eurosat(server)
    with monkeypatch.context() as patch:
        patch.setattr(downloading, "unpack", full)
        with pytest.raises(InputError, match="No space left"):
            download(manifest, tmp_path)
    assert len(download(manifest, tmp_path).present) == 2
    assert server.asked.count("EuroSAT.zip") == 1


def test_a_gated_set_says_what_to_get_then_checks_and_keeps_what_was_brought(server, tmp_path):
    contents = [b"1\nBlond_Hair Male\n1.jpg 1 -1\n", b"1.jpg 2\n", zipped({"img_align_celeba/1.jpg": JPEG})]
    manifest = served(server, "celeba", contents, 1)
    with pytest.raises(InputError, match=r"Accept the agreement .* img_align_celeba\.zip"):
        download(manifest, tmp_path)
    for name, data in server.files.items():
        (tmp_path / name).write_bytes(data)
    archive = tmp_path / "img_align_celeba.zip"
    archive.write_bytes(contents[2][:-1])
    with pytest.raises(InputError, match=r"checksum.*Replace"):
        download(manifest, tmp_path)
    assert archive.read_bytes() == contents[2][:-1]
    archive.write_bytes(contents[2])
    assert download(manifest, tmp_path).present[0].group == "blond woman"
    assert archive.exists() and server.asked == []


def test_verify_names_each_fault(server, tmp_path):
    manifest = eurosat(server)
    manifest = replace(manifest, fingerprint=fingerprint(download(manifest, tmp_path).listed))

    def report():
        return "\n".join(problems(take_inventory(manifest, tmp_path, "test"), manifest))

    assert report() == "Without an image: 8 of 10 classes, such as 'Annual Crop Land'."
    shutil.rmtree(tmp_path / "eurosat/2750/River")
    assert f"Missing: 1 of 2 images, such as {tmp_path / 'eurosat/2750/River/1.jpg'}" in report()
    (tmp_path / "eurosat/2750/Forest/1.jpg").write_bytes(JPEG[:100])
    assert f"Unreadable: {tmp_path / 'eurosat/2750/Forest/1.jpg'}" in report()
    (tmp_path / "eurosat/split_zhou_EuroSAT.json").write_bytes(LIST.replace(b'"Forest"', b'"River"'))
    assert "other test images or labels" in report()
    (tmp_path / "eurosat/split_zhou_EuroSAT.json").write_bytes(coop("Forest/1.jpg", "Forest"))
    assert "lists 1 test images, but the published split has 2" in report()


def run(*words):
    command.add_arguments(parser := argparse.ArgumentParser())
    return command.run(parser.parse_args(map(str, words)))


def test_the_commands(server, tmp_path, monkeypatch, capsys):
    manifest = eurosat(server)
    with monkeypatch.context() as patch:
        patch.setattr(manifests, "read_manifest", lambda name: manifest)
        assert run("download", "eurosat", "--data", tmp_path) == 0
    assert "eurosat: 2 of 2 test images" in capsys.readouterr().out
    assert run("--data", tmp_path, "list") == 0
    table = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["eurosat", "10", "8,100", "2", "automatic"] in table
    assert ["imagenet", "1,000", "50,000", "-", "by", "hand"] in table
    assert run("verify", "eurosat", "--data", tmp_path) == 1
    assert "eurosat: 2 of 8,100 test images" in capsys.readouterr().out
    own = tmp_path / "eurosat/2750"
    assert run("verify", own) == 0
    (own / "River/2.jpg").touch()
    assert (run("verify", own), run("verify", own, "--quick")) == (1, 0)
