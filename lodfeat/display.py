"""How lodfeat's objects show themselves in a notebook."""

import importlib
from typing import Any


class Shown:
    """The drawing is done by a higher layer, which is imported only when a notebook asks."""

    def _repr_html_(self) -> str:
        return str(importlib.import_module("lodfeat.output.notebook").to_html(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
