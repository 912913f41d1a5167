"""Patch tokens on the top principal components of their queue, for several queues at once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ttlkit.segmentation.queue import UNIT, Queue

COMPONENTS = 3
_RANK = 16
_ITERATIONS = 5  # as close to the exact components as `torch.svd_lowrank` comes, or closer


def project(queues: Sequence[Queue], centred: bool = False) -> Tensor:
    """Every patch of each queue on that queue's components, oldest image first: [queues, 3, places].

    A queue that is shorter than the longest fills its last places; what stands before them means nothing.
    """
    # Consecutive queues share most of their images, so each image is projected once, on all components.
    distinct = {id(tokens): tokens for queue in queues for tokens in queue.tokens}
    number, longest = {key: i for i, key in enumerate(distinct)}, max(len(q.tokens) for q in queues)
    images = [[0] * (longest - len(q.tokens)) + [number[id(tokens)] for tokens in q.tokens] for q in queues]
    tokens = torch.stack(list(distinct.values()))  # [images, patches, dimensions]
    axes = components(queues, centred).mT.flatten(0, 1).to(tokens.device)
    points = (axes @ tokens.flatten(0, 1).T).view(len(queues), COMPONENTS, len(tokens), -1)
    return points.take_along_dim(torch.tensor(images, device=tokens.device)[:, None, :, None], 2).flatten(2)


def components(queues: Sequence[Queue], centred: bool = False) -> Tensor:
    """The top right singular vectors of each queue's tokens: [queues, dimensions, 3].

    This is subspace iteration, as in `torch.svd_lowrank`, but on the Gram matrix and from a fixed start.
    """
    grams = torch.stack([_gram(queue, centred) for queue in queues])
    size = grams.shape[-1]
    basis = torch.randn(size, min(_RANK, size), generator=torch.Generator().manual_seed(0)).to(grams.device)
    for _ in range(_ITERATIONS):
        basis = _orthonormal(grams @ basis)
    rotation = torch.linalg.eigh((basis.mT @ (grams @ basis)).cpu()).eigenvectors  # 16 x 16 suits a CPU best
    top = basis @ rotation.flip(-1)[..., :COMPONENTS].to(basis.device)
    # A component's sign is arbitrary: make its largest entry positive, as scikit-learn does.
    return top * top.gather(1, top.abs().argmax(1, keepdim=True)).sign()


def _gram(queue: Queue, centred: bool) -> Tensor:
    gram = torch.as_tensor(queue.total).float()
    if centred:
        tokens = torch.cat(queue.tokens)
        gram -= torch.outer(tokens.sum(0), tokens.mean(0)) / UNIT
    return gram.cpu() if gram.is_mps else gram  # Apple's GPUs lack the double precision of `_orthonormal`


def _orthonormal(columns: Tensor) -> Tensor:
    """An orthonormal basis of each matrix's columns, by Cholesky's method, which GPUs run as one batch."""
    precise = columns.double()
    products = precise.mT @ precise
    diagonal = products.diagonal(dim1=1, dim2=2)
    diagonal += 1e-13 * diagonal.sum(1, keepdim=True) + 1e-30  # a blank image's columns are not independent
    factor = torch.linalg.cholesky_ex(products).L
    return torch.linalg.solve_triangular(factor.mT, precise, upper=True, left=False).float()
