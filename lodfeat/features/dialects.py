"""How each database spells what the SQL of a feature needs. Users' names and text stay text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """Templates, in which `{0}` is an expression. A *moment* is a time in UTC with no zone."""

    name: str
    text: str = "NULLIF(TRIM(CAST({0} AS TEXT)), '')"  # compared letter for letter
    whole: str = "CAST({0} AS DOUBLE PRECISION)"
    # By way of its digits, so that a 4-byte 0.1 is 0.1, as it was read.
    fraction: str = "CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION)"
    day: str = "CAST({0} AS TIMESTAMP)"
    moment: str = "CAST({0} AS TIMESTAMP)"
    seconds: str = "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION)"
    year: str = "EXTRACT(YEAR FROM {0})"
    month: str = "EXTRACT(MONTH FROM {0})"
    weekday: str = "EXTRACT(ISODOW FROM {0})"
    hour: str = "EXTRACT(HOUR FROM {0})"
    joined: str = "STRING_AGG({0}, ' | ' ORDER BY {0})"
    greatest: str = "GREATEST"
    quote: str = '"'
    longest_name: int = 255  # bytes

    def identifier(self, name: str) -> str:
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def string(self, text: str) -> str:
        """A literal that means the same whatever the server's setting for backslashes."""
        if "\0" in text or ("\\" in text and self.name == "mysql"):
            encoded = text.encode().hex()
            return (
                f"_utf8mb4 X'{encoded}'" if self.name == "mysql" else f"CAST(X'{encoded}' AS TEXT)"
            )
        quoted = "'" + text.replace("'", "''") + "'"
        return (
            "E" + quoted.replace("\\", "\\\\")
            if "\\" in text and self.name == "postgresql"
            else quoted
        )

    def concatenated(self, parts: list[str]) -> str:
        return f"CONCAT({', '.join(parts)})" if self.name == "mysql" else f"({' || '.join(parts)})"


def _zoned(type_of: str) -> str:
    return (
        f"CASE WHEN LOWER(CAST({type_of}({{0}}) AS TEXT)) = 'timestamp with time zone' "
        "THEN CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST({0} AS TIMESTAMP) END"
    )


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("postgresql", moment=_zoned("pg_typeof"), longest_name=63),
        Dialect("duckdb", moment=_zoned("typeof")),
        Dialect(
            "sqlite",
            text="NULLIF(TRIM(CAST({0} AS TEXT)), '') COLLATE BINARY",
            whole="CAST({0} AS REAL)",
            fraction="CAST(NULLIF({0}, '') AS REAL)",
            day="julianday({0}, 'auto')",
            moment="julianday({0}, 'auto')",
            seconds="ROUND(({0} - 2440587.5) * 86400, 3)",
            year="strftime('%Y', {0})",
            month="strftime('%m', {0})",
            weekday="(strftime('%w', {0}) + 6) % 7 + 1",
            hour="strftime('%H', {0})",
            joined="GROUP_CONCAT({0}, ' | ')",
            greatest="MAX",
        ),
        Dialect(
            "mysql",
            text="CAST(NULLIF(TRIM(CONVERT({0} USING utf8mb4)), '') AS BINARY)",
            whole="CAST({0} AS DOUBLE)",
            fraction="CAST(CAST({0} AS CHAR) AS DOUBLE)",
            day="CAST({0} AS DATETIME(6))",
            moment="CAST({0} AS DATETIME(6))",
            seconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1e6",
            weekday="WEEKDAY({0}) + 1",
            joined="CONVERT(GROUP_CONCAT({0} ORDER BY {0} SEPARATOR ' | ') USING utf8mb4)",
            quote="`",
        ),
    )
}
ALIASES = {"postgres": "postgresql", "mariadb": "mysql"}
