"""The transformers, by the names that the command line and saved files give them."""

import importlib
from typing import Any

from lodfeat.errors import LodfeatError, check_choice

# The module and the class, which are imported only when used.
METHODS = {
    "auto": ("auto", "AutoFeatures"),
    "binary-vector": ("path_transformers", "BinaryVector"),
    "rel-vals": ("path_transformers", "RelVals"),
    "relations": ("path_transformers", "Relations"),
    "qualified-relations": ("path_transformers", "QualifiedRelations"),
    "types": ("path_transformers", "Types"),
    "data-properties": ("path_transformers", "DataProperties"),
    "wordification": ("wordification", "Wordification"),
    "aggregates": ("aggregates", "Aggregates"),
    "dara": ("dara", "DARA"),
}
DEFAULT_METHOD = "auto"
AUTO_DEPTH = 3  # The furthest that it looks unless told otherwise.


def make_transformer(method: str, graph: Any, **options: Any) -> Any:
    """The transformer of a method. An option that it does not have is an error."""
    known = method_defaults(method)
    for name in options:
        if name not in known:
            raise LodfeatError(
                f"The method {method} has no option --{name.replace('_', '-')}. Leave it out."
            )
    return _class(method)(graph, **options)


def method_defaults(method: str) -> dict[str, Any]:
    return _class(method)(None).get_params()


def method_of(transformer: object) -> str:
    methods = {name: method for method, (_, name) in METHODS.items()}
    return next(
        methods[cls.__name__] for cls in type(transformer).__mro__ if cls.__name__ in methods
    )


def _class(method: str) -> Any:
    spelled = {name.replace("-", ""): name for name in METHODS}
    method = spelled.get(method.lower().replace("-", "").replace("_", ""), method)
    check_choice("method", method, METHODS)
    module, name = METHODS[method]
    return getattr(importlib.import_module(f"lodfeat.features.{module}"), name)
