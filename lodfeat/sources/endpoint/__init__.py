"""SPARQL endpoints: complete replies or an error, kept on disk so that a run can resume."""
