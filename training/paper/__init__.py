"""Funt and Xiong, "Estimating Illumination Chromaticity via Support Vector Regression" (2004)."""
