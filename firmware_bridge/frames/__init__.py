"""Pictures as a sensor gives them: their formats, their pixels, and how to sample and show them."""
