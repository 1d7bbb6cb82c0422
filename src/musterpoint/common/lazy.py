"""Re-exports that import their module on first use, to keep start-up short."""

from collections.abc import Callable
from importlib import import_module


def exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], object]:
    """Build a package's `__getattr__` from the names that each of its modules provides."""
    homes = {name: module for module, names in modules.items() for name in names}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
