"""Table writers and reports."""
