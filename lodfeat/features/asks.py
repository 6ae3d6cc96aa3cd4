"""Aggregate features in the numbers of one graph, as arrays, so that many are computed at once."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from lodfeat.features.feature import COUNTS, Feature, Path, Test
from lodfeat.features.paths import FixedPaths, symbol_count
from lodfeat.graph.arrays import Array, matches, run_bounds, sort_keys
from lodfeat.graph.graph import Graph

NONE = -1


class Ask(NamedTuple):
    """A `Feature` of the rows that one path of some `Branches` leads to."""

    label: int
    predicate: int  # that leads from the rows to its ends, or NONE if the rows are the ends
    function: str
    part: str | None = None
    window: str | None = None
    end: int = NONE  # that passes its test
    by: int = NONE  # The test is on this other predicate of the rows.
    of: Feature | None = None
    back: int = 0  # `of` is a feature of the rows this many steps earlier on the path.


class Recipe(NamedTuple):
    function: str
    part: str | None
    window: str | None


@dataclass(frozen=True, eq=False)
class Asks:
    """The fields of many an `Ask`. `recipe` and `of` are places in the lists."""

    fields: Array
    recipes: list[Recipe]
    inner: list[Feature]

    feature = property(lambda self: self.fields[0])  # its place in the list that these came from
    label = property(lambda self: self.fields[1])
    predicate = property(lambda self: self.fields[2])
    end = property(lambda self: self.fields[3])
    by = property(lambda self: self.fields[4])
    back = property(lambda self: self.fields[5])
    recipe = property(lambda self: self.fields[6])
    of = property(lambda self: self.fields[7])

    @classmethod
    def from_list(cls, asks: Sequence[Ask]) -> Self:
        label, predicate, function, part, window, end, by, of, back = (
            zip(*asks, strict=True) if asks else [()] * len(Ask._fields)
        )
        recipes: dict[tuple[str, str | None, str | None], int] = {}
        inner: dict[Feature, int] = {}
        made = zip(function, part, window, strict=True)
        recipe = [recipes.setdefault(each, len(recipes)) for each in made]
        nested = [inner.setdefault(each, len(inner)) if each else NONE for each in of]
        fields = [range(len(asks)), label, predicate, end, by, back, recipe, nested]
        return cls(np.array(fields, np.int64), list(map(Recipe._make, recipes)), list(inner))

    def __len__(self) -> int:
        return self.fields.shape[1]

    def __getitem__(self, places: Array) -> Self:
        """Those at some places, or under a mask."""
        places = np.flatnonzero(places) if places.dtype == bool else places
        return replace(self, fields=self.fields.take(places, axis=1))

    def labelled(self, labels: Array) -> Self:
        """With new labels, and without those that get a negative one."""
        some = self[labels >= 0]
        some.label[:] = labels[labels >= 0]
        return some

    def grouped(self, keys: Array) -> Iterator[Self]:
        keys, order = sort_keys(keys)
        return (self[order[first:stop]] for first, stop in pairwise(run_bounds(keys).tolist()))

    def identities(self) -> Iterator[Hashable]:
        """For each ask something that is equal for the same ask in another list."""
        inner = [*self.inner, None]
        for _, *numbers, recipe, of in self.fields.T.tolist():
            yield *numbers, self.recipes[recipe], inner[of]

    def has_function(self, *functions: str) -> Array:
        return np.array([each.function in functions for each in self.recipes], bool)[self.recipe]

    @property
    def blanks(self) -> Array:
        """The value of each where there are no rows."""
        return np.where(self.has_function(*COUNTS), 0, np.nan)


@dataclass(frozen=True, eq=False)
class Itinerary:
    """All that some fitted features ask. Labels are the numbers of `paths`, and ascend."""

    paths: FixedPaths
    asks: Asks
    blanks: Array

    @classmethod
    def of(
        cls, features: Sequence[Feature], graph: Graph, literals: str, ends: Mapping[Test, int]
    ) -> Self:
        """`ends` has the end that passes each test, or -1 if the graph has none."""
        attributes, visible = graph.attributes(literals), graph.visible
        nowhere, has_literals = len(graph.nodes) + len(attributes.literals), attributes.edges.sizes
        numbers: dict[Path, int] = {(): 0}
        parents, steps = [NONE], [NONE]

        def predicate_number(iri: str) -> int:
            number = graph.predicate_numbers.get(iri, NONE)
            return number if number >= 0 and visible[number] else NONE

        def path_number(path: Path) -> int:
            if path not in numbers:
                parents.append(path_number(path[:-1]))
                steps.append(2 * predicate_number(path[-1].predicate) + path[-1].inverse)
                numbers[path] = len(numbers)
            return numbers[path]

        def ask(feature: Feature) -> Ask:
            path, test, by = feature.path, feature.test, NONE
            last = predicate_number(path[-1].predicate)
            if feature.of or path[-1].inverse or last == NONE or not has_literals[last]:
                label, last = path_number(path), NONE
            else:
                label = path_number(path[:-1])
            for condition in feature.where:
                test, by = condition.test, predicate_number(condition.predicate)
                label = NONE if NONE in (by, last) else label
            end = NONE if test is None else ends[test] % (nowhere + 1)
            return Ask(
                label, last, feature.function, feature.part, feature.window, end, by, feature.of
            )

        asks = Asks.from_list(list(map(ask, features)))
        paths = FixedPaths(symbol_count(graph), np.array(parents), np.array(steps))
        return cls(paths, asks[np.argsort(asks.label, kind="stable")], asks.blanks)

    def at(self, paths: Array) -> Asks:
        """What is asked at some paths, labelled by the place among them."""
        labels, asked = matches(self.asks.label, paths)
        return self.asks[asked].labelled(labels)
