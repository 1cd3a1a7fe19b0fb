"""The light over time. Pure: no clock, thread, file or camera.

Colours here are complex numbers, log(R/G) + i log(B/G), so that they add, scale and have a distance.
One degree of error is about 0.035.
"""
