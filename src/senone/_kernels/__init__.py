"""Typed entry points to the compiled loops. All of them run without the GIL."""
