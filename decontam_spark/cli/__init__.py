"""Flags, progress, tables and exit codes. Commands import the rest of the package only when they run."""
