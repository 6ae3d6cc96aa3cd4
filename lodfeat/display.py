"""How lodfeat's objects show themselves in a notebook."""

import importlib
from types import ModuleType
from typing import Any


def drawing(module: str) -> ModuleType:
    """A module of `lodfeat.output`. That is a higher layer, so it is imported only when asked."""
    return importlib.import_module(f"lodfeat.output.{module}")


class Shown:
    def _repr_html_(self) -> str:
        return str(drawing("notebook").to_html(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
