"""One picture in the forms in which people have it, and files that are no usable picture."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
from PIL import Image

# What a camera stores for each EXIF orientation, from the upright pixels.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def encoded(image, image_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def oriented(image, orientation, image_format="JPEG", endian=">"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x010F: "A camera", 0x0112: orientation})
    stored = Image.fromarray(STORED[orientation](np.asarray(image)))
    return encoded(stored, image_format, exif=exif, quality=95)


def _heic(image):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=90)
    return file.getvalue()


def _sixteen_bits(image):
    return Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257)


def _png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def _png(width, height, bits, rows):
    """In colour. Pillow writes neither 16 bits of it nor a header that claims more than the file holds."""
    header = struct.pack(">IIBBBBB", width, height, bits, 2, 0, 0, 0)
    chunks = (
        (b"IHDR", header),
        (b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))),
        (b"IEND", b""),
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(_png_chunk(*chunk) for chunk in chunks)


def with_thumbnail(jpeg):
    """As cameras write it: a whole small JPEG within a segment of the header."""
    thumbnail = encoded(Image.new("RGB", (16, 16)), "JPEG")
    return jpeg[:2] + b"\xff\xe2" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + jpeg[2:]


def _jpeg(image, **options):
    return encoded(image, "JPEG", quality=95, **options)


# By name, from an RGB image to a file. Those with "grey" in their name lose the colour.
JPEGS_AND_PNGS = {
    **{f"orientation {number}": lambda image, n=number: oriented(image, n) for number in STORED},
    "little-endian orientation": lambda image: oriented(image, 6, endian="<"),
    "PNG with an orientation": lambda image: oriented(image, 8, "PNG"),
    "PNG with alpha": lambda image: encoded(image.convert("RGBA")),
    "grey PNG with alpha": lambda image: encoded(image.convert("LA")),
    "palette PNG": lambda image: encoded(image.quantize()),
    "16-bit grey PNG": lambda image: encoded(_sixteen_bits(image)),
    "16-bit PNG": lambda image: _png(*image.size, 16, map(bytes, np.repeat(np.asarray(image), 2, axis=2))),
    "grey JPEG": lambda image: _jpeg(image.convert("L")),
    "CMYK JPEG": lambda image: _jpeg(image.convert("CMYK")),
    "progressive JPEG": lambda image: _jpeg(image, progressive=True),
    "JPEG with a thumbnail": lambda image: with_thumbnail(_jpeg(image)),
    "JPEG with a video after it": lambda image: _jpeg(image) + b"\0\0\0\x18ftypmp42" * 99,
}
OTHER_FORMATS = {
    "WebP": lambda image: encoded(image, "WEBP", quality=95),
    "HEIC": _heic,
    "AVIF": lambda image: encoded(image, "AVIF", quality=95),
    "TIFF": lambda image: encoded(image, "TIFF"),
    "BMP": lambda image: encoded(image, "BMP"),
    "GIF": lambda image: encoded(image, "GIF"),
    "PGM, grey": lambda image: encoded(image.convert("L"), "PPM"),
    "PGM, 16-bit grey": lambda image: encoded(_sixteen_bits(image), "PPM"),
}


def claiming(width, height, image_format):
    """A small file whose header states this size."""
    if image_format == "PNG":
        return _png(width, height, 8, [bytes(3 * width)])
    jpeg = encoded(Image.new("RGB", (8, 8)), "JPEG")
    size = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size] + struct.pack(">HH", height, width) + jpeg[size + 4 :]


def corrupt(image):
    """A PNG whose header and end are good, and whose middle is not."""
    png = encoded(image)
    return png[:200] + bytes(len(png) - 400) + png[-200:]
