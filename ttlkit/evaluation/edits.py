"""Keeping stored rows true when the images of a benchmark change between runs.

No row is deleted. A row that no longer holds is stored again with the label -1, so that no report counts it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ttlkit.evaluation import orders
from ttlkit.evaluation.jobs import Job, prompts_digest
from ttlkit.evaluation.plans import stream_digests
from ttlkit.inputs.file_digests import FileDigests
from ttlkit.inputs.items import Item
from ttlkit.records.format import size_in
from ttlkit.records.store import Store, with_keys
from ttlkit.support.digests import digest


def follow_edits(job: Job, present: Sequence[Item], store: Store, digests: FileDigests) -> None:
    """Revise every method's rows of the job's benchmark, which is a user's own and may have been edited.

    A row loses its label if its photo has gone or changed, or if the classes have. It gets the label back
    once they are as they were.
    """
    rows = store.read()
    rows = rows[rows.source == job.setup.source]
    prompts = [prompts_digest(job.setup.classes.with_template(each)) for each in rows.template.unique()]
    same_classes = rows.prompts.isin([job.columns["prompts"], *prompts]).to_numpy()
    in_split = (rows.split == job.setup.split).to_numpy()
    # The photos of another split, as of a sweep, are not at hand. Its own next run follows their edits.
    _store_again(rows[~in_split & ~same_classes & (rows.label >= 0)].assign(label=-1), store)
    if (rows := rows[in_split]).empty:
        return
    codes, images = rows.image.factorize()
    by_id = {item.id: item for item in present}
    found = [by_id.get(image) for image in images.tolist()]
    contents = pd.array([digests.of_item(item) if item else "" for item in found], dtype=rows.inputs.dtype)
    same_photo = (rows.inputs.str.slice(stop=len(digest())) == contents.take(codes)).to_numpy(bool)
    holds = same_photo & same_classes[in_split]

    # The rows of a whole set or a rearranged stream stand or fall together, and only a new run restores them.
    total, sizes = job.columns["total"], job.columns["group_sizes"]
    labelled = rows.label.to_numpy() >= 0
    together = rows.order.isin([order for order in rows.order.unique() if size_in(order)]).to_numpy()
    broken = rows.key[labelled & (~holds | (rows.total != total))].unique()
    holds &= ~together | (labelled & ~rows.key.isin(broken).to_numpy())

    # Any other stream's row holds only while the images before it are the same.
    order = orders.dataset_order(job.setup.order)
    if (streamed := (rows.stream == order).to_numpy() & ~together).any():
        start = present[: rows.position[streamed].max() + 1]
        pasts = dict(zip((item.id for item in start), stream_digests(map(digests.of_item, start))))
        expected = [pasts.get(image) for image in rows.image[streamed]]
        pairs = zip(rows.inputs[streamed], expected, strict=True)
        holds[streamed] &= [past is not None and inputs.endswith(past) for inputs, past in pairs]

    labels = np.where(holds, np.array([item.label if item else -1 for item in found])[codes], -1)
    outgrown = (rows.label != labels) | (rows.total != total) | (rows.group_sizes != sizes)
    _store_again(rows.assign(label=labels, total=total, group_sizes=sizes)[outgrown], store)


def drop_former_members(jobs: Sequence[Job], items: Sequence[Item], store: Store) -> None:
    """Withdraw rows left from another set of the same size, as when more of a dataset has been downloaded."""
    if keys := [job.key for job in jobs if job.size]:
        rows = with_keys(store.table(), keys).to_pandas()
        former = (rows.label >= 0) & ~rows.image.isin([item.id for item in items])
        _store_again(rows[former].assign(label=-1), store)


def _store_again(rows: pd.DataFrame, store: Store) -> None:
    if len(rows):
        created = rows.created + pd.Timedelta(microseconds=1)  # still older than a row computed meanwhile
        store.add(rows.assign(created=created).to_dict("records"))
