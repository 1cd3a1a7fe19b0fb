"""Fitting and scoring models on a laptop: the `awb-train` command."""
