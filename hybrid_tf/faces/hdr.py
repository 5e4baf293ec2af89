"""Tone mapping: from an HDR photo's signal (ITU-R BT.2100) to sRGB."""

import re

import numpy as np
from PIL import Image

# The numbers of ITU-T H.273, by which a HEIC or AVIF file names its curve and its primaries.
_PQ, _HLG = 16, 18
_TO_SRGB_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # BT.2020
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],  # Display P3
}
# In cd/m²: a white sheet in the scene (ITU-R BT.2408), and the highest signal of each curve.
_WHITE, _PQ_PEAK, _HLG_PEAK = 203, 10_000, 1_000
# Light above this share of white is compressed, so that highlights keep some detail.
_KNEE = 0.75


def colour_profile(header: bytes) -> dict[str, int]:
    """That of an AVIF file's first picture, as HEIC's reader gives it. Pillow's own reader drops it."""
    if not (box := re.search(b"colrnclx\0(.)\0(.)", header, re.DOTALL)):
        return {}
    return {"color_primaries": ord(box[1]), "transfer_characteristics": ord(box[2])}


def is_hdr(image: Image.Image) -> bool:
    return image.info.get("nclx_profile", {}).get("transfer_characteristics") in (_PQ, _HLG)


def tone_mapped(image: Image.Image) -> Image.Image:
    profile, signal = image.info["nclx_profile"], np.arange(256) / 255
    curve = _pq_light(signal) if profile["transfer_characteristics"] == _PQ else _hlg_light(signal)
    pixels = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    light = (curve / _WHITE).astype(np.float32)[pixels[..., :3]]
    if matrix := _TO_SRGB_PRIMARIES.get(profile["color_primaries"]):
        light = (light @ np.array(matrix, np.float32).T).clip(0)
    light = np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh((light - _KNEE).clip(0) / (1 - _KNEE))
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    pixels[..., :3] = np.round(255 * srgb)
    return Image.fromarray(pixels)


def _pq_light(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    return _PQ_PEAK * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_light(signal: np.ndarray) -> np.ndarray:
    """With the display's gamma applied to each channel, which is exact for grey."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _HLG_PEAK * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
