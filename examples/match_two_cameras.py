"""Give two cameras in one light the same white balance, even if their sensors differ."""

from picamera2 import Picamera2

import awb

with Picamera2(0) as left, Picamera2(1) as right, awb.attach(left) as leader, awb.attach(right) as follower:
    left.start()
    right.start()
    leader.wait_until_settled(timeout_s=5)
    light = leader.lock()
    follower.set_temperature(light.temperature_k, light.tint)
    follower.wait_until_settled(timeout_s=5)
    left.capture_file("left.jpg")
    right.capture_file("right.jpg")
    print(f"{light.temperature_k:.0f} K, tint {light.tint:+.4f}")
