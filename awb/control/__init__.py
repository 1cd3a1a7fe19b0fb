"""From frames to gains over time, under the user's settings. No camera, clock, thread or file."""
