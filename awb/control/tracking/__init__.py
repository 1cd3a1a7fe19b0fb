"""The light over time. Pure: no clock, thread, file or camera. `belief` has the reasoning; start there.

Colours here are complex numbers, log(R/G) + i log(B/G), so that they add, scale and have a distance.
"""
