"""A user's own method: loading it from a file, and telling when it has been edited."""

import contextlib
import copyreg
import dataclasses
import dis
import importlib.util
import inspect
import sys
import traceback
import types
import uuid
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ttlkit.evaluation.torch_settings import TorchSettings
from ttlkit.methods.base import Method, Streaming, WholeSet
from ttlkit.support.digests import digest, file_digest
from ttlkit.support.errors import InputError

# Where a class was written, and what Python fills in as it runs.
_BOOKKEEPING = {"__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_ATOMS = (types.NoneType, types.EllipsisType, bool, int, float, complex, str)
_ISOLATED = "isolated"  # keeps out rows made where a method could carry weights from one image to the next

_imported: set[str] = set()  # the user's modules that loading a file brought in


def load_class(path: Path, name: str) -> type[Method]:
    """The method `name`, from the file's current text. Like a script, it may import its neighbours."""
    path = path.expanduser()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path.") from error
    filename = str(path.resolve())
    module = types.ModuleType(f"own_method_{digest(filename, source)}")
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses resolve their annotations through it
    try:
        # What the file sets at its top must not reach the other methods.
        with _fresh_imports(str(path.resolve().parent)), TorchSettings().applied(), torch.enable_grad():
            exec(compile(source, filename, "exec"), vars(module))
            with contextlib.suppress(Exception):  # reading it brings in what its functions import
                _Reader(module.__name__).read(vars(module)[name])
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{where} fails with {cause}; correct the file.") from error
    methods = {k: v for k, v in vars(module).items() if isinstance(v, type) and issubclass(v, Method)}
    if name not in methods:
        own = ", ".join(k for k, v in methods.items() if v.__module__ == module.__name__) or "none"
        raise InputError(f"{path} has no subclass of ttlkit.Method called {name}; its methods are: {own}.")
    kind = methods[name]
    entries = (Streaming, "advance"), (WholeSet, "label"), (Method, "scores")
    base, entry = next(pair for pair in entries if issubclass(kind, pair[0]))
    if getattr(kind, entry) is getattr(base, entry):
        raise InputError(f"{name} in {path} does not define `{entry}`; add it.")
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise InputError(f"{name} in {path} is {error}; give every setting a default.") from error
    return kind


@contextlib.contextmanager
def _fresh_imports(folder: str) -> Iterator[None]:
    while _imported:
        sys.modules.pop(_imported.pop(), None)
    importlib.invalidate_caches()
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # bytecode misses an edit of equal length within the same second
    try:
        yield
    finally:
        sys.dont_write_bytecode = no_bytecode
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for imports inside functions; last, so that it hides no library
        for name in set(sys.modules) - before:
            if not _is_library(name) and any(place.is_relative_to(folder) for place in _places(name)):
                _imported.add(name)


def fingerprint(method: Method) -> str:
    """A digest of the user's code and values that the method reaches, whatever the process, file or cell.

    It reads the live objects, so it describes what will run. Installed libraries count by name alone.
    """
    # Plain settings are in a record's key already.
    plain = {field.name for field in dataclasses.fields(method) if _is_plain(getattr(method, field.name))}
    state = {
        name: value
        for name, value in vars(method).items()
        if name not in plain and not isinstance(getattr(type(method), name, None), cached_property)
    }
    try:
        return _Reader(type(method).__module__).read((type(method), state, _ISOLATED))
    except Exception as error:  # an object's own pickling code may raise anything
        name = type(method).__name__
        warnings.warn(
            f"{name} refers to a value that cannot be compared between runs ({error}), so its records are "
            "never reused; create that value inside the method instead.",
            stacklevel=2,
        )
        return uuid.uuid4().hex[:16]


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if type(value) is tuple else isinstance(value, (*_ATOMS, Path))


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "ttlkit" or package in sys.stdlib_module_names:
        return True
    return any({"site-packages", "dist-packages"} & set(place.parts) for place in _places(package))


def _places(module: str) -> list[Path]:
    """A module's file and folders, without importing it. A script or notebook has none."""
    if module in sys.modules:
        spec = None if module == "__main__" else getattr(sys.modules[module], "__spec__", None)
    else:
        spec = importlib.util.find_spec(module)
    return (
        [Path(place) for place in (spec.origin or "", *(spec.submodule_search_locations or ()))]
        if spec
        else []
    )


class _Reader:
    """Digests of objects, each made from the digests of its parts. `home` is the method's own module."""

    def __init__(self, home: str) -> None:
        self.home = home.partition(".")[0]
        self.known: dict[int, tuple[object, str]] = {}  # holds each object, so that its id is not reused

    def is_users(self, module: str) -> bool:
        return module.partition(".")[0] == self.home != "ttlkit" or not _is_library(module)

    def read(self, value: Any) -> str:
        if type(value) in _ATOMS or value is NotImplemented:
            return digest(repr(value))
        if type(value) is bytes:
            return digest("bytes", value)
        if id(value) not in self.known:
            self.known[id(value)] = value, f"cycle to {getattr(value, '__qualname__', '')}"
            parts = [self.read(part) for part in self.parts(value)]
            if isinstance(value, set | frozenset):  # their order changes with the process
                parts.sort()
            self.known[id(value)] = value, digest(type(value).__name__, parts)
        return self.known[id(value)][1]

    def parts(self, value: Any) -> list[Any]:
        if type(value) in (tuple, list) or isinstance(value, set | frozenset):
            return list(value)
        if type(value) in (dict, types.MappingProxyType):
            return list(value.items())
        match value:
            case types.ModuleType() if self.is_users(value.__name__):
                return [item for item in vars(value).items() if not item[0].startswith("__")]
            case types.ModuleType():
                return [value.__name__]
            case type() if self.is_users(value.__module__):
                own = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
                return [value.__name__, value.__bases__, own]
            case type():
                return [value.__module__, value.__qualname__, issubclass(value, Method) and value.version]
            case types.FunctionType():
                return self.function_parts(value)
            case types.CodeType():  # without its file and line numbers
                arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
                return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, arguments]
            case types.CellType():
                with contextlib.suppress(ValueError):  # not yet assigned
                    return [value.cell_contents]
                return []
            case types.MethodType():
                return [value.__func__, value.__self__]
            case types.GetSetDescriptorType() | types.MemberDescriptorType():
                return [value.__name__]
            case property():
                return [value.fget, value.fset]
            case cached_property():
                return [value.func]
            case staticmethod() | classmethod():
                return [value.__func__]
            case torch.Tensor():
                flat = value.detach().cpu().flatten().clone(memory_format=torch.contiguous_format)
                return [str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy().tobytes()]
            case torch.autocast():  # as a decorator, it remembers the settings around its last call
                return [item for item in vars(value).items() if not item[0].startswith("prev")]
            case Path():
                return [file_digest(value) if value.is_file() else str(value)]
        # Anything else is what pickle would store of it.
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # a name alone, as for a function under functools.cache
            return [
                reduced,
                getattr(value, "__module__", None)
                if not hasattr(value, "__wrapped__")
                else value.__wrapped__,
            ]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def function_parts(self, function: types.FunctionType) -> list[Any]:
        namespace = function.__globals__
        if not self.is_users(function.__module__ or "__main__"):
            if "<locals>" not in function.__qualname__:
                return [function.__module__, function.__qualname__]
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__, function.__closure__]
        if self.is_users(namespace.get("__name__", "__main__")):  # not a library's decorator
            parts += [vars(function), *self.references(function.__code__, namespace)]
        return parts

    def references(self, code: types.CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
        """The global values that the code names, and the user's modules that it imports."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for i, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                if step.argval != "__name__":
                    yield step.argval, namespace[step.argval]
            elif step.opname == "IMPORT_NAME":
                level, names = steps[i - 2].argval, steps[i - 1].argval
                if level or self.is_users(step.argval):
                    with contextlib.suppress(ImportError):
                        yield __import__(step.argval, namespace, None, names, level)
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                yield from self.references(inner, namespace)
