"""The Pi 4's hardware encoders: picamera2's software ones, with the hardware's limit and its way of failing."""

import errno
import os
import threading
import time

from picamera2.encoders import LibavH264Encoder, LibavMjpegEncoder


class _Hardware:
    is_taken = False  # by another program

    def _start(self):
        self.vd = open(os.devnull, "rb")  # noqa: PTH123, SIM115
        self._poller = threading.Thread(target=self._poll, name="stand-in-encoder", daemon=True)
        self._poller.start()
        self._is_streaming = False
        if max(self.width, self.height) > 1920 or _Hardware.is_taken:
            raise OSError(errno.ESRCH, os.strerror(errno.ESRCH))
        self._is_streaming = True
        super()._start()

    def _poll(self):
        while self._running:
            time.sleep(0.01)

    def _stop(self):
        self._poller.join()
        if not self._is_streaming:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        super()._stop()
        self.vd.close()


class H264Encoder(_Hardware, LibavH264Encoder):
    pass


class MJPEGEncoder(_Hardware, LibavMjpegEncoder):
    pass


ENCODERS = {"vc4": (H264Encoder, MJPEGEncoder), "pisp": (LibavH264Encoder, LibavMjpegEncoder)}
