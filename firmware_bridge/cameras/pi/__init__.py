"""The Raspberry Pi camera. Nothing outside this package imports picamera2."""
