"""Measure a grey card or a microscope's blank field once, and keep that colour as a profile.

Usage: balance_on_a_grey_card.py [LEFT TOP WIDTH HEIGHT], in fractions of the picture.
Other programs can then use awb.attach(picam2, profile="card").
"""

import sys

from picamera2 import Picamera2

import awb

card = [float(fraction) for fraction in sys.argv[1:]] or [0.4, 0.4, 0.2, 0.2]

with Picamera2() as picam2, awb.attach(picam2) as balance:
    picam2.start(picam2.create_still_configuration({"size": (1920, 1080)}, buffer_count=2))
    balance.wait_until_settled(timeout_s=5)
    print("ColourGains:", tuple(balance.balance_on(card).gains))
    balance.save_profile("card")
    balance.wait_until_settled(timeout_s=5)
    picam2.capture_file("card.jpg")
