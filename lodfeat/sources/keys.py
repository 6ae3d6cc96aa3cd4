"""Inferring keys. A name must suggest a key and the values must bear it out."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

import polars as pl

from lodfeat.graph.schema import ForeignKey

ID_WORDS = {"id", "uuid", "guid", "pk", "fk", "sk"}  # a column so named is never a measurement
KEY_WORDS = ID_WORDS | {"key", "code", "no", "nr", "num", "number", "ref"}
TABLE_WORDS = {"tbl", "table", "dim", "fact", "dataset", "data"}
SELF_WORDS = {"parent", "manager", "mgr", "supervisor", "boss", "reportto", "referredby", "replyto"}
POSITION_WORDS = {"line", "position", "seq", "sequence", "no", "nr", "number", "version"}
NOT_IDS = {"paid", "unpaid", "prepaid", "valid", "invalid", "acid", "grid", "bid", "void", "hybrid"}
SPELLED_OUT = {
    "acct": "account",
    "addr": "address",
    "cust": "customer",
    "dept": "department",
    "emp": "employee",
    "org": "organization",
    "prod": "product",
    "txn": "transaction",
    "people": "person",
    "children": "child",
}
SAME_NAME, ROLE_NAME, VALUES_ALONE = 3, 2, 1  # grounds for a foreign key, the best first
LEAST_SHARE = {SAME_NAME: 0.5, ROLE_NAME: 0.9, VALUES_ALONE: 0.99}  # of values that do not dangle

type Keys = dict[str, tuple[str, ...]]


@lru_cache(maxsize=10_000)
def words(name: str) -> tuple[str, ...]:
    """A name's words, in lower case and in the singular.

    >>> words("OrderCategories"), words("atom1_ID")
    (('order', 'category'), ('atom', '1', 'id'))
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    plural = r"(?<=ss)es$|(?<=[cs]h)es$|(?<=x)es$|(?<=[tnbp]us)es$|(?<=..)(?<![su])s$"
    return tuple(
        SPELLED_OUT.get(word) or re.sub(plural, "", re.sub("(?<=[^v])ies$", "y", word))
        for word in re.findall(r"[^\W\d_]+|\d+", spaced)
    )


def named_like_key(name: str, tables: Collection[str]) -> bool:
    """Whether a name says that its column identifies things: `id`, `SupportRepId`, `userid`."""
    parts = [word for word in words(name) if not word.isdigit()]
    if not parts or parts[0] in ("has", "is", "n", "num", "count"):
        return False
    glued = parts[-1].endswith("id") and parts[-1] not in NOT_IDS
    return bool(
        ID_WORDS & {parts[0], parts[-1]}
        or (glued and any(parts[-1][:-2] in ("user", _thing(table)) for table in tables))
    )


def identifiers(frame: pl.DataFrame, tables: Collection[str]) -> list[str]:
    """Columns that are keys by their names, and the row numbers that pandas and R save."""
    found = [
        column.name
        for column in frame
        if named_like_key(column.name, tables) and _holds_keys(column)
    ]
    first = frame[:, 0]
    if first.name in ("column_1", "Unnamed: 0", "index") and _holds_keys(first) and _unique(first):
        found.insert(0, first.name)
    return found


def infer_keys(
    frames: Mapping[str, pl.DataFrame], known: Keys, not_keys: Keys
) -> tuple[Keys, list[ForeignKey]]:
    """Primary keys for the tables that are not `known` to have or lack one, and foreign keys."""
    usable = {
        table: [
            each for each in frame if each.name not in not_keys.get(table, ()) and _holds_keys(each)
        ]
        for table, frame in frames.items()
    }
    primary = dict(known)
    for rule in (_own_key, _sole_key, _first_key):
        taken = {table: key[0] for table, key in primary.items() if len(key) == 1}
        for table in frames.keys() - primary.keys():
            if name := next(
                (each.name for each in rule(table, usable, taken) if _unique(each)), None
            ):
                primary[table] = (name,)

    parents = {table: frames[table][key[0]] for table, key in primary.items() if len(key) == 1}
    foreign = [
        key
        for table, columns in usable.items()
        for column in columns
        if (key := _reference(table, column, parents))
    ]
    for table in frames.keys() - primary.keys():
        referring = {key.columns[0] for key in foreign if key.table == table}
        if key_columns := _composite_key(frames[table], referring):
            primary[table] = key_columns
    foreign += list(_composite_references(frames, primary, foreign, not_keys))
    return {table: key for table, key in primary.items() if table not in known}, foreign


@lru_cache(maxsize=10_000)
def _thing(table: str) -> str:
    """What one row of a table is called."""
    return "".join([word for word in words(table) if word not in TABLE_WORDS] or words(table))


@lru_cache(maxsize=10_000)
def _stem(name: str) -> tuple[tuple[str, ...], bool]:
    """The words that say what a column refers to, and whether others mark it as a key."""
    parts = [word for word in words(name) if not word.isdigit()]
    if parts and len(parts[-1]) > 4 and parts[-1].endswith("id") and parts[-1] not in NOT_IDS:
        parts[-1:] = parts[-1][:-2], "id"
    stem = [word for word in parts if word not in ID_WORDS]
    if stem == parts and stem and stem[-1] in KEY_WORDS:
        stem.pop()
    return tuple(stem), stem != parts


def _holds_keys(column: pl.Series) -> bool:
    if column.dtype == pl.Float64:  # pandas writes 3.0 where a column has gaps
        return _stem(column.name)[1] and bool((column % 1 == 0).all())
    return column.dtype in (pl.Int64, pl.String, pl.Binary)


def _unique(column: pl.Series) -> bool:
    head = column.head(1000)
    return (
        not column.has_nulls() and head.n_unique() == len(head) and column.n_unique() == len(column)
    )


def _names_table(name: str, table: str) -> bool:
    return "".join(_stem(name)[0]) == _thing(table)


def _own_key(
    table: str, usable: Mapping[str, list[pl.Series]], taken: Mapping[str, str]
) -> list[pl.Series]:
    """`id`, or the table's name with a key word, the surest names first."""
    own = [
        column
        for column in usable[table]
        if _stem(column.name)[1] and (_names_table(column.name, table) or not _stem(column.name)[0])
    ]
    shared = {each.name for other in usable.keys() - {table} for each in usable[other]}
    sure = [each for each in own if named_like_key(each.name, usable)]
    return sure + [
        each
        for each in own
        if each.dtype == pl.String or each.name in shared or each is usable[table][0]
    ]


def _sole_key(
    table: str, usable: Mapping[str, list[pl.Series]], taken: Mapping[str, str]
) -> list[pl.Series]:
    """The only column that is named like a key, unless it just refers to another table."""
    keys = [column for column in usable[table] if named_like_key(column.name, usable)]
    if len(keys) != 1:
        return []
    refers = keys[0].name in taken.values() or any(
        _names_table(keys[0].name, other) for other in usable
    )
    return keys if not refers or keys[0] is usable[table][0] else []


def _first_key(
    table: str, usable: Mapping[str, list[pl.Series]], taken: Mapping[str, str]
) -> list[pl.Series]:
    """A first column that is no other table's key: `txn_id`, or a `sku` that other tables have."""
    if not usable[table]:
        return []
    first = usable[table][0]
    others = usable.keys() - {table}
    if first.name in taken.values() or any(_names_table(first.name, other) for other in others):
        return []
    if named_like_key(first.name, usable):
        return [first]
    namesakes = [
        column
        for other in others
        for column in usable[other]
        if (
            column.name.lower() == first.name.lower()
            and words(first.name) not in [("name",), ("title",)]
        )
        or _names_table(column.name, table)
    ]
    coded = first.dtype == pl.String or _stem(first.name)[1]
    return [first] if coded and any(_share_found(each, first) >= 0.9 for each in namesakes) else []


def _grounds(table: str, column: pl.Series, parent: str, key: pl.Series) -> int:
    """How strongly their names say that `column` refers to `key`."""
    (stem, marked), key_stem = _stem(column.name), _stem(key.name)[0]
    things, thing = {_thing(parent), "".join(key_stem)} - {""}, "".join(stem)
    may_count = not marked and column.dtype != pl.String  # `orders`, `max_order`
    if thing in things and not (may_count and column.name.lower().endswith("s")):
        return SAME_NAME
    if stem and table == parent and (thing in SELF_WORDS or (stem[0] == "parent" and marked)):
        return ROLE_NAME
    if stem and not may_count:  # every table has an `id` of its own, which has no stem
        # home_team_id for teams; status_id in orders for order_statuses; p_id_other for p_id
        readings = {"".join(stem[start:]) for start in range(len(stem))} | {_thing(table) + thing}
        prefixed = key_stem and words(column.name)[: len(words(key.name))] == words(key.name)
        if things & readings or (prefixed and marked):
            return ROLE_NAME
    return 0


def _looks_coded(column: pl.Series) -> bool:
    """Codes such as `C0042` and UUIDs do not coincide by chance, as numbers and words do."""
    if column.dtype != pl.String:
        return False
    values = column.head(50).drop_nulls().unique().to_list()
    return len(values) > 2 and all(
        re.fullmatch(r"(?=.*\d)(?=.*[^\d.,-])\S{4,}", value) for value in values
    )


def _share_found(column: pl.Series, key: pl.Series) -> float:
    values = column.drop_nulls()
    if pl.Binary in (values.dtype, key.dtype) and values.dtype != key.dtype:
        return 0.0
    if values.dtype != key.dtype:
        values, key = (
            each.cast(pl.Int64) if each.dtype == pl.Float64 else each for each in (values, key)
        )
        values, key = values.cast(pl.String), key.cast(pl.String)
    values = values.gather_every(len(values) // 10_000 + 1)
    return float(values.is_in(key.implode()).sum()) / len(values) if len(values) else 0.0


def _reference(
    table: str, column: pl.Series, parents: Mapping[str, pl.Series]
) -> ForeignKey | None:
    """The one table that a column refers to, if there is one."""
    is_primary = table in parents and parents[table].name == column.name
    marked = _stem(column.name)[1]
    coded, ranked = _looks_coded(column), []
    for parent, key in parents.items():
        grounds = _grounds(table, column, parent, key) or VALUES_ALONE * (
            coded and key.dtype == pl.String
        )
        named = _names_table(column.name, parent)
        if not grounds or (is_primary and (parent == table or _names_table(column.name, table))):
            continue
        if (
            is_primary
            and not named
            and (grounds == ROLE_NAME or (len(key), table) < (len(column), parent))
        ):
            continue  # of two tables with the same key, the larger is the parent
        share = _share_found(column, key) if column.count() else marked and grounds > VALUES_ALONE
        if share < LEAST_SHARE[grounds]:
            continue
        # A `rating` of 1 to 5 is among the ids of `ratings`, but it reaches too few of them.
        bare_number = column.dtype != pl.String and not marked and parent != table
        if not bare_number or column.n_unique() >= min(len(key), column.count()) / 3:
            ranked.append((grounds, named, share, len(key), parent))
    ranked.sort(reverse=True)
    if not ranked:
        return None
    parent = ranked[0][-1]
    rivals = [each[-1] for each in ranked[1:] if each[:3] == ranked[0][:3]]
    if any(
        parents[rival].name != parents[parent].name or not _stem(parents[rival].name)[0]
        for rival in rivals
    ):
        return None
    parent = min(
        [parent, *(rival for rival in rivals if len(parents[rival]) == len(parents[parent]))]
    )
    return ForeignKey(table, (column.name,), parent, (parents[parent].name,), inferred=True)


def _composite_key(frame: pl.DataFrame, referring: set[str]) -> tuple[str, ...]:
    """The leading references of a link table, or a reference and a line number."""
    key: list[str] = []
    for name in frame.columns:
        position = key and frame[name].dtype == pl.Int64 and POSITION_WORDS & set(words(name))
        if not (name in referring or position) or frame[name].has_nulls():
            break
        key.append(name)
        if len(key) > 1 and frame.select(key).n_unique() == frame.height:
            return tuple(key)
    return ()


def _composite_references(
    frames: Mapping[str, pl.DataFrame], primary: Keys, foreign: list[ForeignKey], not_keys: Keys
) -> Iterator[ForeignKey]:
    """References to a key with a line number in it, from tables with the same columns."""
    referring = {(key.table, key.columns[0]) for key in foreign}
    for parent, key in primary.items():
        if len(key) < 2 or all((parent, name) in referring for name in key):
            continue
        rows = frames[parent].select(key)
        for table, frame in frames.items():
            fits = all(
                frame.schema.get(name) == rows.schema[name] and name not in not_keys.get(table, ())
                for name in key
            )
            smaller = primary.get(table) != key or (frame.height, parent) < (rows.height, table)
            if (
                fits
                and smaller
                and frame.select(key).drop_nulls().join(rows, on=key, how="anti").is_empty()
            ):
                yield ForeignKey(table, key, parent, key, inferred=True)
