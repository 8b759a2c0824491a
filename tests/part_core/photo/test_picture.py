import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from part_core import InputError
from part_core.photo.inputs import Photo
from part_core.photo.picture import pixels_of


def photo(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return Photo("snap", stream.getvalue())


def test_a_photo_taken_sideways_is_turned_upright():
    image, exif = Image.new("RGB", (32, 16), "white"), Image.Exif()
    image.paste("black", (0, 0, 16, 16))
    exif[ExifTags.Base.Orientation] = 6  # the stored left side is the top
    pixels = pixels_of(photo(image, "JPEG", exif=exif))
    assert pixels.shape == (32, 16, 3)
    assert pixels[:14].max() < 10 and pixels[18:].min() > 245


def test_alpha_is_kept_only_where_it_cuts_the_object_out():
    image = Image.new("RGBA", (32, 32), (9, 9, 9, 255))
    image.putpixel((0, 0), (0, 0, 0, 0))
    assert pixels_of(photo(image)).shape == (32, 32, 3)
    image.paste((0, 0, 0, 3), (0, 0, 16, 32))
    assert pixels_of(photo(image))[5, 15:17].tolist() == [[255, 255, 255, 0], [9, 9, 9, 255]]


def test_a_palette_keeps_its_transparent_colour():
    image = Image.new("P", (8, 8), 0)
    image.putpalette([0, 0, 0, 10, 20, 30])
    image.paste(1, (2, 2, 6, 6))
    assert pixels_of(photo(image, transparency=0))[3, 1:3].tolist() == [[255, 255, 255, 0], [10, 20, 30, 255]]


def test_deep_grey_is_scaled_and_a_large_photo_shrinks():
    pixels = pixels_of(photo(Image.fromarray(np.full((8, 4096), 0x8000, np.uint16))))
    assert pixels.shape == (4, 2048, 3) and (pixels == 128).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a PNG or JPEG"),
        (photo(Image.new("RGB", (8, 8)), "GIF").data, "not a PNG or JPEG"),
        (photo(Image.linear_gradient("L")).data[:200], "not a readable image"),
        (photo(Image.new("RGBA", (8, 8))).data, "the whole image is transparent"),
    ],
    ids=["empty", "gif", "truncated", "clear"],
)
def test_an_unusable_image_is_named(data, message):
    with pytest.raises(InputError, match=f"snap: {message}"):
        pixels_of(Photo("snap", data))
