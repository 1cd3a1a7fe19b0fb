"""JPEG streams and H.264 on their way out of a camera."""
