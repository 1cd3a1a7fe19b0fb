"""Other ways to estimate the light, for comparison. Each is an awb.models.predictor.Predictor."""
