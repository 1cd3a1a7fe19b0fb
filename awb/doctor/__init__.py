"""Checks of the installation and the camera: how a Pi's owner confirms what only real hardware can show."""
