from tests.libcamera_stand_in.fixtures import pi

__all__ = ["pi"]
