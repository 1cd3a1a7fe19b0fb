"""Files that were shot earlier: one by one, or as a series."""
