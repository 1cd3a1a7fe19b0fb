"""`awb run`: one camera kept open and balanced, with its recordings and its timelapse."""
