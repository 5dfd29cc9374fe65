"""The decorators of compiled code, and a cache that is tied to all the source behind a kernel.

Numba's own cache looks only at the file that defines a kernel, so it goes on running an old
routine or constant from another file.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import caching
from numba.extending import register_jitable
from platformdirs import user_cache_path

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp"}}
_OWN_IMPORT = re.compile(r"^from (truetaste[\w.]*) import", re.MULTILINE)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` with these options, cached, and free of the interpreter lock."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(function, nogil=True, **options)
        dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


kernel = compiled(no_cfunc_wrapper=True, **_OPTIONS)
"""Compiles a function that Python calls. Sums may be reordered, which lets them vectorise."""

routine = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)
"""Marks a function that is compiled into the kernels that call it. Python runs it as written."""

step = register_jitable(no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)
"""A routine that allocates nothing, and so is spared counting references to its arrays."""


@cache
def _source(module: str) -> str:
    spec = find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin).read_text("utf-8")


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module, and of every module of ours that it takes names from."""
    found = [module]
    for each in found:
        found += sorted(set(_OWN_IMPORT.findall(_source(each))).difference(found))
    return blake2b("".join(map(_source, found)).encode(), digest_size=8).hexdigest()


class _Locator(caching.InTreeCacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        root = Path(config.CACHE_DIR or user_cache_path("truetaste"))
        self._folder = root / f"{function.__module__}-{_fingerprint(function.__module__)}"

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name


class _Cache(caching.FunctionCache):
    """Where the folder cannot be written, each start compiles."""

    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = (_Locator,)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
