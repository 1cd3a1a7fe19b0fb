"""Gains as each camera program takes them."""

from firmware_bridge.colour import Gains

SYNTAX = {
    "picamera2": 'picam2.set_controls({{"ColourGains": ({red:.4f}, {blue:.4f})}})',
    "rpicam": "--awbgains {red:.4f},{blue:.4f}",
    "mediamtx": "rpiCameraAWBGains: [{red:.4f}, {blue:.4f}]",
    # Its CONTROLS setting is split at commas, so a pair can only be given as this option.
    "spyglass": '--controls "ColourGains=({red:.4f},{blue:.4f})"',
    "camera-streamer": "--camera-options=ColourGains={red:.4f},{blue:.4f}",
    "motion": "ColourGains={red:.4f}|{blue:.4f}",
}


def lines_for(gains: Gains) -> dict[str, str]:
    return {program: line.format(**gains._asdict()) for program, line in SYNTAX.items()}
