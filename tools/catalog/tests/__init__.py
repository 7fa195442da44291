"""Tests of the tool itself. They need no clone: every input is written here."""
