"""One picture in the forms in which people have it, and files that are no usable picture."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import tifffile
from PIL import Image, PngImagePlugin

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


def _samples(image, mode, bits):
    """Samples of that many bits, stored in 16 without scaling."""
    return np.asarray(image.convert(mode), np.uint16) * 257 >> (16 - bits)


def _sixteen_bits(image, bits=16):
    return Image.fromarray(_samples(image, "L", bits))


def deep_png(samples, *chunks):
    """Of 16-bit samples [H, W, C]."""
    height, width, channels = samples.shape
    rows = (row.astype(">u2").tobytes() for row in samples)
    return png(width, height, 16, rows, {1: 0, 2: 4, 3: 2, 4: 6}[channels], chunks)


def _opaque(samples):
    return np.dstack([samples, np.full(samples.shape[:2], 0xFFFF, np.uint16)])


def _deep_tiff(image, bits, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, _samples(image, "RGB", bits), photometric="rgb", **options)
    return file.getvalue()


def _on_its_side(image):
    """As stored with the orientation 6."""
    return image.transpose(Image.Transpose.ROTATE_90)


def _exif(*other_tags):
    """With the orientation 6. A tag is its number, its type, its count and four bytes of value."""
    tags = sorted([(0x0112, 3, 1, b"\0\6\0\0"), *other_tags])
    directory = struct.pack(">H", len(tags)) + b"".join(struct.pack(">HHI4s", *tag) for tag in tags)
    return b"Exif\0\0MM\0*\0\0\0\x08" + directory + bytes(4)


def _png_with_text(image, key, text, compressed=False):
    info = PngImagePlugin.PngInfo()
    info.add_text(key, text, zip=compressed)
    return encoded(_on_its_side(image), pnginfo=info)


def _with_chunk(file, kind, content):
    return file[:33] + _png_chunk(kind, content) + file[33:]


def _without_adobe_marker(jpeg):
    start = jpeg.index(b"\xff\xee")
    return jpeg[:start] + jpeg[start + 16 :]


def _animation(image, image_format):
    return encoded(image, image_format, save_all=True, append_images=[image.rotate(180)], quality=95)


def _avif_of_brand_mif1(image):
    avif = encoded(image, "AVIF", quality=95, speed=10)
    return avif[:8] + b"mif1" + avif[12:]


def _png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(width, height, bits, rows, colour_type=2, other_chunks=()):
    """Pillow writes neither 16 bits of colour nor a header that claims more than the file holds."""
    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)
    chunks = (
        (b"IHDR", header),
        *other_chunks,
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
    "16-bit PNG": lambda image: png(*image.size, 16, map(bytes, np.repeat(np.asarray(image), 2, axis=2))),
    "grey JPEG": lambda image: _jpeg(image.convert("L")),
    "CMYK JPEG": lambda image: _jpeg(image.convert("CMYK")),
    "progressive JPEG": lambda image: _jpeg(image, progressive=True),
    "JPEG with a thumbnail": lambda image: with_thumbnail(_jpeg(image)),
    "JPEG with a video after it": lambda image: _jpeg(image) + b"\0\0\0\x18ftypmp42" * 99,
}
_XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
_RAW_PROFILE = "Raw profile type exif", f"\nexif\n{len(_exif()):8}\n{_exif().hex()}\n"
# As some cameras and editors write them.
ODD_JPEGS_AND_PNGS = {
    "resolution as text": lambda image: _jpeg(_on_its_side(image), exif=_exif((282, 2, 3, b"72"))),
    "software as a number": lambda image: _jpeg(_on_its_side(image), exif=_exif((305, 3, 1, b"\0\1"))),
    "EXIF that is no TIFF": lambda image: _with_chunk(encoded(image), b"eXIf", b"rubbish, and more"),
    "orientation in XMP": lambda image: _jpeg(_on_its_side(image), xmp=_XMP.encode()),
    "PNG with XMP": lambda image: _png_with_text(image, "XML:com.adobe.xmp", _XMP),
    "PNG with a raw profile": lambda image: _png_with_text(image, *_RAW_PROFILE),
    "PNG with a compressed raw profile": lambda image: _png_with_text(image, *_RAW_PROFILE, compressed=True),
    "PNG with an EXIF prefix": lambda image: _with_chunk(encoded(_on_its_side(image)), b"eXIf", _exif()),
    "CMYK without Adobe's marker": lambda image: _without_adobe_marker(_jpeg(image.convert("CMYK"))),
    "grey, 8 bits in 16": lambda image: encoded(_sixteen_bits(image, 8)),
    "grey, 10 bits in 16": lambda image: encoded(_sixteen_bits(image, 10)),
    "grey with alpha, 12 bits in 16": lambda image: deep_png(_opaque(_samples(image, "L", 12))),
    "colour, 10 bits in 16": lambda image: deep_png(_samples(image, "RGB", 10)),
    "colour with alpha, 14 bits in 16": lambda image: deep_png(_opaque(_samples(image, "RGB", 14))),
    "animated PNG": lambda image: _animation(image, "PNG"),
}
OTHER_FORMATS = {
    "WebP": lambda image: encoded(image, "WEBP", quality=95),
    "HEIC": _heic,
    "AVIF": lambda image: encoded(image, "AVIF", quality=95),
    "TIFF": lambda image: encoded(image, "TIFF"),
    "AVIF, of the brand mif1": _avif_of_brand_mif1,
    "TIFF, grey and rotated": lambda image: encoded(_on_its_side(image).convert("L"), "TIFF", exif=_exif()),
    "TIFF, grey, 12 bits in 16": lambda image: encoded(_sixteen_bits(image, 12), "TIFF"),
    "TIFF, 12 bits in 16": lambda image: _deep_tiff(image, 12, byteorder=">"),
    "TIFF, compressed, 10 bits in 16": lambda image: _deep_tiff(image, 10, compression="zlib"),
    "WebP, rotated": lambda image: oriented(image, 6, "WEBP"),
    "WebP, animated": lambda image: _animation(image, "WEBP"),
    "GIF, animated": lambda image: _animation(image, "GIF"),
    "BMP": lambda image: encoded(image, "BMP"),
    "GIF": lambda image: encoded(image, "GIF"),
    "PGM, grey": lambda image: encoded(image.convert("L"), "PPM"),
    "PGM, 16-bit grey": lambda image: encoded(_sixteen_bits(image), "PPM"),
}


def claiming(width, height, image_format):
    """A small file whose header states this size."""
    if image_format == "PNG":
        return png(width, height, 8, [bytes(3 * width)])
    jpeg = encoded(Image.new("RGB", (8, 8)), "JPEG")
    size = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size] + struct.pack(">HH", height, width) + jpeg[size + 4 :]


def corrupt(image):
    """A PNG whose header and end are good, and whose middle is not."""
    file = encoded(image)
    return file[:200] + bytes(len(file) - 400) + file[-200:]


def shrunk(verifier, photo, face_pixels):
    """The photo at the size at which its face is that high."""
    _, top, _, bottom = verifier.detect(photo)[0].box
    return photo.resize([round(side * face_pixels / (bottom - top)) for side in photo.size])
