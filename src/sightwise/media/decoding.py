"""From a file's bytes to the upright sRGB picture that a person sees on opening it."""

import io
import warnings

import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from sightwise.core.errors import InputError

MAX_PIXELS = 160_000_000

# Pillow would hand some other formats, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM", "JPEG2000")

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS decides.


def open_image(data: bytes, name: str) -> Image.Image:
    """Read the header alone."""
    if not data:
        raise InputError(f"{name} is empty")
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not an image, or its format isn't supported") from None
    except Exception as error:
        raise corrupt(name, error) from None
    check_pixels(image, name)
    return image


def check_pixels(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not image.width * image.height:
        raise InputError(f"{name} has no pixels")


def decode(data: bytes, name: str) -> Image.Image:
    """The first frame or page."""
    return upright_rgb(open_image(data, name), name)


def upright_rgb(source: Image.Image, name: str) -> Image.Image:
    """A new image: turned as its EXIF says, 8 bits deep, in sRGB, and flattened on white."""
    try:
        image = ImageOps.exif_transpose(source)
    except Exception as error:  # Each decoder has its own ways to fail.
        raise corrupt(name, error) from None
    profile = image.info.get("icc_profile")
    image = _eight_bits(image)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode not in ("RGB", "CMYK", "L", "LAB"):
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    image = _in_srgb(image, profile)
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    image.info = {}
    return image


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    if image.mode.startswith("I;16"):
        low, high = 0.0, 65535.0
    else:  # These modes state no range.
        low, high = min(0.0, float(values.min())), max(1.0, float(values.max()))
    return Image.fromarray(((values - low) * (255 / (high - low))).round().astype(np.uint8))


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                srgb = ImageCms.createProfile("sRGB")
                return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
        except (OSError, ImageCms.PyCMSError):
            pass  # Viewers ignore a broken profile too.
    return image if image.mode == "RGB" else image.convert("RGB")


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is too large: the limit is {MAX_PIXELS // 10**6} million pixels")


def corrupt(name: str, error: object) -> InputError:
    return InputError(f"{name} is corrupt: {' '.join(str(error).split())}")
