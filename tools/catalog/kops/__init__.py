"""Reads kops's API types, the Go code that picks its addons, and their templates."""
