"""Ways of estimating the light of a thumbnail, behind one interface: see predictor.py."""
