"""The interface that every camera has, its settings, and the Raspberry Pi camera behind it."""
