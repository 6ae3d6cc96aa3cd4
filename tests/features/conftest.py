import pytest

import lodfeat


@pytest.fixture
def turtle(tmp_path):
    """Load Turtle in which `:`, `rdfs:` and `xsd:` are declared."""

    def load(text):
        path = tmp_path / "graph.ttl"
        path.write_text(
            "@prefix : <http://example.org/> .\n"
            "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
            "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n" + text,
            encoding="utf-8",
        )
        return lodfeat.load(path)

    return load


@pytest.fixture(scope="session")
def kitchen():
    """A view without the label, the dishes, and their diets."""
    return lodfeat.load(lodfeat.example_path("kitchen.ttl")).target("Dish", "diet")
