"""Mending the tuning in use from what is in front of the camera: a blank field, or a ColorChecker."""
