"""Noticing that a method has changed tensors, modules or optimisers, and putting them back."""

import types
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.hooks import RemovableHandle

# The dictionaries in which a module keeps its parts. A method changes them to add a layer or a hook.
_MODULE_PARTS = (
    "_modules", "_parameters", "_buffers", "_forward_hooks", "_forward_pre_hooks", "_backward_hooks",
)  # fmt: skip


class Snapshot:
    """The starting values of everything that it was told to watch.

    It compares the values themselves, because torch does not count a change made through `.data`.
    """

    def __init__(self) -> None:
        self._starts: dict[int, tuple[Any, Any]] = {}  # by id: a tensor, module or dictionary, and its start
        self._stepped = WeakSet[torch.optim.Optimizer]()

    def watch(self, value: object, originals: Mapping[int, Tensor] | None = None) -> None:
        """Start to watch whatever `value` holds. `originals` spares copies of tensors, by their id."""
        for part in _changeable(value, set()):
            if id(part) not in self._starts:
                original = (originals or {}).get(id(part))
                self._starts[id(part)] = part, _copy(part) if original is None else original

    def noting_optimizers(self) -> RemovableHandle:
        """A context in which every optimiser that takes a step is noted, for `stray_optimizers`."""
        return register_optimizer_step_pre_hook(lambda optimizer, *_: self._stepped.add(optimizer))

    def stray_optimizers(self) -> list[torch.optim.Optimizer]:
        """Those that still exist and hold momentum, but are kept where nothing watches, as on the method."""
        return [each for each in self._stepped if each.state and id(each.state) not in self._starts]

    def changed(self) -> set[int]:
        """The ids of the parts that are not as they started. A gradient left behind is a change too."""
        return {key for key, (part, start) in self._starts.items() if not _same(part, start)}

    def accept(self, keys: set[int]) -> None:
        """Take these parts' present values as their start."""
        for key in keys:
            part = self._starts.pop(key)[0]
            self._starts[key] = part, _copy(part)
            if isinstance(part, Tensor):
                part.grad = None
            else:
                self.watch(part)

    def restore(self) -> bool:
        """Put everything back, and say whether anything had changed."""
        changed = self.changed()
        for part, start in map(self._starts.__getitem__, changed):
            if isinstance(part, Tensor):
                part.grad, part.data = None, start.clone()
            elif isinstance(part, torch.nn.Module):
                for name in vars(part).keys() - {"training"}:
                    del vars(part)[name]
                vars(part).update(start)
                part.__class__ = vars(part).pop("__class__")
            else:
                part.clear()
                part.update(start)
        return bool(changed)


def _changeable(value: Any, seen: set[int]) -> Iterator[Any]:
    """The tensors and modules inside a value, and the dictionaries of its modules and optimisers."""
    if id(value) in seen or isinstance(value, type | types.ModuleType):
        return
    seen.add(id(value))
    if isinstance(value, Tensor):
        if value.is_leaf and value.layout == torch.strided:
            yield value
        return
    if isinstance(value, torch.nn.Module):
        yield value
        yield from (getattr(value, name) for name in _MODULE_PARTS)
    if isinstance(value, torch.optim.Optimizer):
        yield from (value.state, *value.state.values(), *value.param_groups)
    if isinstance(value, dict | list | tuple):
        inside = value.values() if isinstance(value, dict) else value
    else:  # ttlkit's own objects lead to the shared weights, which no method's code reaches
        inside = (
            () if type(value).__module__.startswith("ttlkit.") else getattr(value, "__dict__", {}).values()
        )
    for item in inside:
        yield from _changeable(item, seen)


def _copy(part: Any) -> Any:
    if isinstance(part, torch.nn.Module):  # a parametrisation, as LoRA can be, changes the module's class
        return {k: v for k, v in vars(part).items() if k != "training"} | {"__class__": type(part)}
    return part.detach().clone() if isinstance(part, Tensor) else dict(part)


def _same(part: Any, start: Any) -> bool:
    if not isinstance(part, Tensor):
        now = _copy(part)
        return now.keys() == start.keys() and all(now[key] is start[key] for key in start)
    if part.grad is not None or (part.shape, part.dtype, part.device) != (
        start.shape,
        start.dtype,
        start.device,
    ):
        return False
    return torch.equal(part, start) or bool(((part == start) | (part.isnan() & start.isnan())).all())
