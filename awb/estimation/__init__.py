"""From one frame to the colour of its light."""
