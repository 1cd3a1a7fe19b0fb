"""Take one balanced photograph, at full size."""

from picamera2 import Picamera2

import awb

with Picamera2() as picam2, awb.attach(picam2) as balance:
    picam2.start()
    balance.wait_until_settled(timeout_s=5)
    picam2.switch_mode_and_capture_file("still", "still.jpg")
    print(balance.status.reason)
