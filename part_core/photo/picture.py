"""A photo's pixels, as the model should see them."""

import io

import numpy as np
from PIL import Image, ImageOps

from part_core.errors import InputError
from part_core.photo.inputs import Photo

MAX_SIDE = 2048  # pixels; the model sees 512 of the object, which may fill only a quarter of the frame
FAINT = 16  # of 255. The model crops to every pixel with any alpha, so specks of it would shrink the object
CUT_OUT = 0.01  # share of clear pixels above which alpha is a mask, not rounded corners or a watermark


def pixels_of(photo: Photo) -> np.ndarray:
    """Upright uint8 (H, W, 4) if its alpha cuts the object out, and (H, W, 3) if it has a background."""
    try:
        with Image.open(io.BytesIO(photo.data), formats=("PNG", "JPEG")) as stored:
            image = ImageOps.exif_transpose(stored)
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{photo.name}: not a PNG or JPEG file") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{photo.name}: not a readable image: {error}") from error
    if image.mode.startswith("I"):  # 16-bit grey, which a conversion would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    pixels = np.array(image)
    is_clear = pixels[..., 3] < FAINT
    if is_clear.all():
        raise InputError(f"{photo.name}: the whole image is transparent")
    pixels[is_clear] = (255, 255, 255, 0)
    return pixels if is_clear.mean() > CUT_OUT else np.ascontiguousarray(pixels[..., :3])
