"""The live loop around a Controller: its worker, profiles, saved state, and getting gains to the camera."""
