"""Cameras that another program owns: we take its pictures, and send gains through its own interface."""
