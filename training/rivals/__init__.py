"""Other ways to estimate the light, for comparison. Each is an awb.estimation.models.predictor.Predictor."""
