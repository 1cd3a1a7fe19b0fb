"""A camera without hardware: scenes, a sensor, and an ISP with the stock white balance."""
