"""The SPARQL queries that lodfeat sends, one commented file each."""
