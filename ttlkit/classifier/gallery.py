"""The gallery of `predict`: one HTML page that has no script and needs no network."""

import base64
import io
import os
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from urllib.parse import quote

from ttlkit.classifier.overview import Answer, Group, Overview, thumbnail
from ttlkit.support.errors import InputError
from ttlkit.support.outputs import check_output, save_output

# The page holds this many thumbnails. Beyond them it shows the original files, once a reader asks.
MOST_THUMBNAILS = 2000
_OPEN_PHOTOS = 24  # of each group; the others are folded away
_PHOTOS_A_FOLD = 200
_CONFUSIONS = 10

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data: file: 'self'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { max-width: 80rem; margin: 1rem auto; padding: 0 1rem; overflow-wrap: anywhere }
section { content-visibility: auto; contain-intrinsic-size: auto 20rem }
div { display: grid; grid-template-columns: repeat(auto-fill, minmax(140px, 1fr)); gap: .8rem }
figure { margin: 0; font-size: 13px }
img, i { display: block; width: 100%; height: 130px; object-fit: contain }
img, i { background: #8882 center / contain no-repeat }
details:not([open]) div { display: none }
mark { display: block; background: #E69F0044; color: inherit }
small { opacity: .75 }
summary { margin: .6rem 0; cursor: pointer }
nav { max-height: 8rem; overflow-y: auto }
nav a { display: inline-block; margin-right: .8rem }
</style>
"""


def check_gallery(path: Path) -> None:
    """Refuse a destination that cannot work, before any photo is classified."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} cannot hold the gallery; name a file that ends in .html.")
    check_output(path)


def save_gallery(path: Path, overview: Overview, method: str) -> None:
    confusions = overview.confusions()[:_CONFUSIONS]
    changed, labels = overview.unlike_clip(), overview.by_label()
    page = _Page(path.absolute().parent, [*confusions, changed, *labels])
    title = escape(f"Photos labelled by {method}")
    parts = [_HEAD, f"<title>{title}</title><h1>{title}</h1><p>{escape(overview.summary)}</p>"]
    parts.append("<p>The most doubtful photos come first. Percentages are confidences.</p><nav>")
    parts += [f'<a href="#label-{i}">{_heading(group)}</a>' for i, group in enumerate(labels)]
    parts.append("</nav>")
    if confusions:
        parts.append("<h2>The commonest confusions</h2>")
        parts += [page.section(group, "h3", f"confusion-{i}") for i, group in enumerate(confusions)]
    if changed.answers:
        parts.append(page.section(changed, "h2", "unlike-clip"))
    parts.append("<h2>By label</h2>")
    parts += [page.section(group, "h3", f"label-{i}") for i, group in enumerate(labels)]
    if overview.failures:
        parts.append("<h2>Photos without a label</h2><ul>")
        parts += [f"<li>{escape(f'{image}: {error}')}</li>" for image, error in overview.failures]
        parts.append("</ul>")
    save_output(path, "\n".join([*parts, "</html>\n"]).encode())


class _Page:
    """The markup of groups of photos, for a page in `folder`."""

    def __init__(self, folder: Path, groups: list[Group]) -> None:
        self._folder = folder
        # The first photo of every group gets a thumbnail, then the second of every group, and so on.
        chosen: dict[str, Answer] = {}
        ranked = [(rank, answer) for group in groups for rank, answer in enumerate(group.answers)]
        for _, answer in sorted(ranked, key=lambda pair: pair[0]):
            if len(chosen) < MOST_THUMBNAILS:
                chosen[answer.image] = answer
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            self._thumbnails = dict(zip(chosen, pool.map(_data_address, chosen.values())))

    def section(self, group: Group, heading: str, anchor: str) -> str:
        figures = [self._figure(answer) for answer in group.answers]
        shown = max(1, sum(answer.image in self._thumbnails for answer in group.answers[:_OPEN_PHOTOS]))
        markup = f'<section id="{anchor}"><{heading}>{_heading(group)}</{heading}>'
        markup += f"<div>{''.join(figures[:shown])}</div>"
        for start in range(shown, len(figures), _PHOTOS_A_FOLD):
            fold = figures[start : start + _PHOTOS_A_FOLD]
            markup += f"<details><summary>Photos {start + 1:,} to {start + len(fold):,}</summary>"
            markup += f"<div>{''.join(fold)}</div></details>"
        return markup + "</section>"

    def _figure(self, answer: Answer) -> str:
        original = self._address(answer.photo) if isinstance(answer.photo, Path) else ""
        if answer.image in self._thumbnails:
            picture = f'<img src="{self._thumbnails[answer.image]}" alt="">'
        else:
            # A background is read only once it is unfolded. Chromium reads even a lazy <img> file at once.
            picture = f'<i style="background-image:url({original})"></i>' if original else "<i></i>"
        name = escape(os.path.basename(answer.image))
        name = f'<a href="{original}" title="{escape(answer.image)}">{name}</a>' if original else name
        remarks = "".join(f"<mark>{escape(remark)}</mark>" for remark in answer.remarks)
        caption = f"<b>{answer.confidence:.0%}</b> {escape(answer.label)}<br><small>{name}</small>{remarks}"
        return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"

    def _address(self, photo: Path) -> str:
        """Relative to the page, so that the two can be moved together."""
        try:
            return quote(os.fsencode(os.path.relpath(photo, self._folder).replace(os.sep, "/")))
        except ValueError:  # on Windows, there is no relative path to another drive
            return photo.absolute().as_uri()


def _heading(group: Group) -> str:
    return escape(f"{group.title} ({len(group.answers):,})")


def _data_address(answer: Answer) -> str:
    file = io.BytesIO()
    thumbnail(answer.photo).save(file, "JPEG", quality=70)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
