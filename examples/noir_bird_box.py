"""A NoIR camera: no pink cast by day, and grey under an infrared lamp. Usage: noir_bird_box.py [TUNING_FILE]"""

import sys

from picamera2 import Picamera2

import awb

tuning = Picamera2.load_tuning_file(sys.argv[1] if sys.argv[1:] else "imx219_noir.json")

with Picamera2(tuning=tuning) as picam2, awb.attach(picam2, tuning=tuning) as balance:
    picam2.start()
    balance.wait_until_settled(timeout_s=5)
    picam2.capture_file("bird_box.jpg")
