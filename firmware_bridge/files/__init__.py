"""Frames out of files."""
