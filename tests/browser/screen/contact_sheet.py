"""Many screenshots in one picture."""

import itertools
from math import ceil

from PIL import Image, ImageDraw, ImageFont

_COLUMN_COUNT, _ROW_COUNT = 3, 3
_MAX_TILE_WIDTH = 700
_CAPTION_HEIGHT, _GAP = 22, 8


def save_contact_sheets(screenshot_paths, output_stem):
    """Tile screenshots of one size under their file names, and return the sheets' paths."""
    font, sheet_paths = ImageFont.load_default(15), []
    for paths in itertools.batched(screenshot_paths, _COLUMN_COUNT * _ROW_COUNT, strict=False):
        tiles = [Image.open(path) for path in paths]
        for tile in tiles:
            tile.thumbnail((_MAX_TILE_WIDTH, tile.height))
        width, height = tiles[0].width + _GAP, tiles[0].height + _CAPTION_HEIGHT
        size = width * min(len(tiles), _COLUMN_COUNT), height * ceil(len(tiles) / _COLUMN_COUNT)
        sheet = Image.new("RGB", size, "dimgray")
        for index, (path, tile) in enumerate(zip(paths, tiles, strict=True)):
            row, column = divmod(index, _COLUMN_COUNT)
            ImageDraw.Draw(sheet).text((column * width + 4, row * height + 2), path.stem, font=font)
            sheet.paste(tile, (column * width, row * height + _CAPTION_HEIGHT))
        sheet_paths.append(output_stem.with_name(f"{output_stem.name}-{len(sheet_paths) + 1}.png"))
        sheet.save(sheet_paths[-1], compress_level=1)
    return sheet_paths
