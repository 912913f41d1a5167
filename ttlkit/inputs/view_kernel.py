"""The Triton kernel behind `gpu_views`, which cuts views from any number of photos in one launch."""

from typing import no_type_check

import torch
import triton
import triton.language as tl
from torch import Tensor

_PIXELS = 256  # of one view, for each program


def resize(pixels: Tensor, layouts: Tensor, sources: Tensor, weights: Tensor) -> Tensor:
    """uint8 [views, size, size, 3], from the photos' bytes laid end to end.

    A row of `layouts` says where a view's photo starts, how many bytes a line of it has, whether the
    height is resized first, and how many taps the x and y axes need. `sources` and `weights` are the
    taps, [views, x y, size, most], with weights in units of 2**-22.
    """
    views, _, size, most = sources.shape
    sources, weights = (taps.mT.to(torch.int32).contiguous() for taps in (sources, weights))
    result = pixels.new_empty(views, size, size, 3)
    with torch.cuda.device_of(pixels):
        grid = triton.cdiv(size * size, _PIXELS), views
        _resize[grid](pixels, layouts, sources, weights, result, most, size, _PIXELS)
    return result


@triton.jit(do_not_specialize=["most"])
@no_type_check
def _resize(pixels, layouts, sources, weights, result, most, size: tl.constexpr, count: tl.constexpr):
    view = tl.program_id(1).to(tl.int64)
    place = tl.program_id(0) * count + tl.arange(0, count)
    inside = place < size * size
    x, y = place % size, place // size % size
    layout = layouts + view * 5
    photo, line_bytes = pixels + tl.load(layout), tl.load(layout + 1).to(tl.int32)
    first = tl.load(layout + 2).to(tl.int32)  # the axis that is resized first: 0 for x, 1 for y
    first_taps = (view * 2 + first) * most * size + tl.where(first == 0, x, y)
    second_taps = (view * 2 + 1 - first) * most * size + tl.where(first == 0, y, x)
    first_bytes, second_bytes = tl.where(first == 0, 3, line_bytes), tl.where(first == 0, line_bytes, 3)
    first_count, second_count = (
        tl.load(layout + 3 + first).to(tl.int32),
        tl.load(layout + 4 - first).to(tl.int32),
    )

    half = tl.full([count], 1 << 21, tl.int32)  # so that each shift below rounds to the nearest
    red, green, blue = half, half, half
    for j in range(second_count):
        line = tl.load(sources + second_taps + j * size) * second_bytes
        r, g, b = half, half, half
        for i in range(first_count):
            source = photo + (line + tl.load(sources + first_taps + i * size) * first_bytes)
            share = tl.load(weights + first_taps + i * size)
            r += share * tl.load(source).to(tl.int32)
            g += share * tl.load(source + 1).to(tl.int32)
            b += share * tl.load(source + 2).to(tl.int32)
        weight = tl.load(weights + second_taps + j * size)
        red += weight * (r >> 22)
        green += weight * (g >> 22)
        blue += weight * (b >> 22)
    target = result + (view * size * size + place) * 3
    tl.store(target, (red >> 22).to(tl.uint8), inside)
    tl.store(target + 1, (green >> 22).to(tl.uint8), inside)
    tl.store(target + 2, (blue >> 22).to(tl.uint8), inside)
