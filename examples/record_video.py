"""Record a video whose colour follows the light. Usage: record_video.py [SECONDS]"""

import sys
import time

from picamera2 import Picamera2
from picamera2.encoders import H264Encoder
from picamera2.outputs import PyavOutput

import awb

seconds = float(sys.argv[1]) if sys.argv[1:] else 10

with Picamera2() as picam2, awb.attach(picam2) as balance:
    picam2.start("video")
    balance.wait_until_settled(timeout_s=5)
    picam2.start_encoder(H264Encoder(), PyavOutput("video.mp4"))
    time.sleep(seconds)
    picam2.stop_encoder()
