"""The control loop on the simulated camera, beside the stock white balance and the truth."""
