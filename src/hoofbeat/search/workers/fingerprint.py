"""Identifies the code behind a search. Checkpoints and Dask workers are used only if theirs is the same."""

import ast
import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from uuid import uuid4

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_PACKAGE = Path(__file__).parents[2]


def code_fingerprint(modules: Iterable[str] = ()) -> dict[str, str]:
    """The version of Python and of each library that the search or these modules use, and digests of other source.

    Libraries are found from `import` statements and from each other's requirements, so there is no list to keep up.
    """
    found = {"Python": "{}.{}".format(*sys.version_info), **_own_fingerprint()}
    libraries, waiting = set(), set(modules)
    while waiting:
        name = waiting.pop()
        if name in found or name in sys.stdlib_module_names:
            continue
        if (files := _uninstalled_source(name)) is None:
            libraries.add(name)
        else:
            found[name] = _digest(files) if files else uuid4().hex  # a notebook has no file, so it never matches
            waiting |= {module.partition(".")[0] for file in files for module in _imports(file)}
    return _versions(frozenset(libraries)) | found


def modules_of(value: object) -> frozenset[str]:
    """The top-level modules of every class and function inside a value, such as the steps of a user's pipeline."""
    modules = set()

    class Walker(pickle.Pickler):
        def persistent_id(self, item: object) -> str | None:
            if not isinstance(item, type | FunctionType):
                return None
            modules.add(str(item.__module__).partition(".")[0])
            return item.__qualname__

    Walker(io.BytesIO()).dump(value)
    return frozenset(modules)


@cache
def _own_fingerprint() -> dict[str, str]:
    """All of Hoofbeat's source, and the libraries that the search can reach. A newer web server changes no result."""
    waiting = {*_PACKAGE.glob("search/**/*.py"), *_PACKAGE.glob("methods/**/*.py")}
    read, libraries = set(), set()
    while waiting:
        read.add(file := waiting.pop())
        for top, *rest in (module.split(".") for module in _imports(file)):
            if top != _PACKAGE.name:
                libraries.add(top)
            else:
                path = _PACKAGE.joinpath(*rest)
                waiting |= set(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"])) - read
    source = [*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.yaml")]
    return _versions(frozenset(libraries)) | {_PACKAGE.name: _digest(source)}


def _uninstalled_source(module: str) -> list[Path] | None:
    """The files of a user's own script or package, which can change with no new version. None for a library."""
    if module == "__main__":
        return [Path(file) for file in [getattr(sys.modules[module], "__file__", "")] if file.endswith(".py")]
    spec = find_spec(module)
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]] if spec else []
    if all({"site-packages", "dist-packages"} & set(place.parts) for place in places):
        return None
    return [file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])]


def _imports(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # a compiled module, or a file that Python could not import either
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _digest(files: Iterable[Path]) -> str:
    return sha256(b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in sorted(files))).hexdigest()[:16]


_providers = cache(metadata.packages_distributions)


@cache
def _versions(modules: frozenset[str]) -> dict[str, str]:
    """Of the installed libraries that provide these modules, and of all that those require."""
    versions: dict[str, str] = {}
    waiting = [library for module in modules for library in _providers().get(module, [])]
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in versions:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
                required = map(Requirement, metadata.requires(name) or [])
                waiting += [each.name for each in required if not each.marker or each.marker.evaluate({"extra": ""})]
    return {name.removesuffix("-cpu"): versions[name] for name in versions}  # macOS has no xgboost-cpu, only xgboost
