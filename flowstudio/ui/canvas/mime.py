"""What the palette and the canvas exchange in a drag."""

BLOCK_MIME = "application/x-flowstudio-block"  # holds the block's type, in UTF-8
