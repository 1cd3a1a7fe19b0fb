# Slow checks of what gets installed on a Pi.
