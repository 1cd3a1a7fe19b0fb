"""A timelapse without colour flicker. Usage: timelapse.py [PICTURES] [SECONDS_APART]"""

import sys
import time

from picamera2 import Picamera2

import awb

pictures = int(sys.argv[1]) if sys.argv[1:] else 100
interval_s = float(sys.argv[2]) if sys.argv[2:] else 60

with Picamera2() as picam2, awb.attach(picam2, mode="timelapse") as balance:
    picam2.start(picam2.create_still_configuration({"size": (1920, 1080)}, buffer_count=2))
    balance.wait_until_settled(timeout_s=5)
    for number in range(pictures):
        metadata = picam2.capture_file(f"frame-{number:05}.jpg")
        print(number, metadata["ColourGains"], balance.status.state)
        time.sleep(interval_s)
