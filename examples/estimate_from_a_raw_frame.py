"""Without the live loop: estimate the light of one raw frame, and set the gains yourself."""

from picamera2 import Picamera2

import awb

with Picamera2() as picam2:
    # The whole sensor; a mode that crops it would need RawFrame's sensor_area.
    picam2.start(picam2.create_preview_configuration(raw={"size": picam2.sensor_resolution}, buffer_count=2))
    picam2.drop_frames(10)  # while the exposure settles
    (buffer,), metadata = picam2.capture_arrays(["raw"])

    raw, upside_down = picam2.stream_configuration("raw"), picam2.camera_properties["Rotation"] == 180
    frame = awb.RawFrame(
        buffer,
        raw["format"],
        raw["size"],
        metadata["SensorBlackLevels"],
        hflip=upside_down,
        vflip=upside_down,
    )
    sensor = awb.Sensor.named(picam2.camera_properties["Model"], picam2.platform.name.lower())
    estimate = awb.Estimator(sensor).estimate(frame, lux=metadata["Lux"])
    print(estimate)

    picam2.set_controls({"ColourGains": tuple(estimate.gains)})
    picam2.drop_frames(4)  # while the gains arrive
    picam2.capture_file("estimated.jpg")
