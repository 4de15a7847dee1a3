"""Unpacks an answer. aiohttp would take a gzip stream that stops half-way for a whole one."""

import gzip
import io
import zlib

OFFERED = ("gzip", "deflate")
NOT_OFFERED = ("br", "zstd")
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


def unpack(data: bytes, encoding: str, most: int) -> bytes:
    """No more than `most` bytes of gzip or deflate data. Raises one of DAMAGE."""
    if encoding == "gzip":
        # Scripts add a line break. A stream's own last byte is none, unless it holds 144 MB or more.
        return gzip.GzipFile(fileobj=io.BytesIO(data.rstrip())).read(most)
    has_header = data[0] & 0xF == zlib.DEFLATED  # some servers leave it out
    stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    unpacked = stream.decompress(data, most)
    if len(unpacked) < most and not stream.eof:
        raise EOFError
    return unpacked
