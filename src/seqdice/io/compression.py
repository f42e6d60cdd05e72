"""Compressed formats: knowing them by their first bytes, reading them to their end, and writing.

Each library is imported when it is needed, since a plain file should not pay the 15 ms.
"""

import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, BinaryIO, Literal

Codec = Literal["gzip", "razip", "bzip2", "xz", "zstd"]

MAGIC_SIZE = 16
_MAGIC: dict[Codec, bytes] = {
    "razip": rb"\x1f\x8b\x08\x04.{8}RAZF",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
}
COMPRESSED_SUFFIXES = {
    ".gz": "gz",
    ".gzip": "gz",
    ".bgz": "gz",
    ".bgzf": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
    ".zstd": "zst",
}

# SAM specification, section 4.1. Two more bytes follow, with the block's size less one.
_BGZF_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
_ANY_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00(..)", re.DOTALL)
_BGZF_END = _BGZF_HEADER + b"\x1b\0\x03" + bytes(9)
BGZF_LARGEST_BLOCK = 1 << 16
_BGZF_TEXT = 0xFF00  # bytes in a block, few enough to fit even if they do not shrink
_GZIP_HEADER_SIZE = 10

_READ_SIZE = 1 << 17


def codec_of(magic: bytes) -> Codec | None:
    """The format that a file's first MAGIC_SIZE bytes show; None for a plain file."""
    return next((name for name, mark in _MAGIC.items() if re.match(mark, magic, re.DOTALL)), None)


def starts_bgzf(magic: bytes) -> bool:
    """Whether a file's first MAGIC_SIZE bytes are those of a BGZF block."""
    return _ANY_BGZF_HEADER.match(magic + b"..") is not None


def bgzf_block_in(stored: bytes) -> int | None:
    """The offset of the first block that starts in the first BGZF_LARGEST_BLOCK of these bytes.

    They must go on for as many again and a header more, or to the end of the file. Twelve of a
    header's bytes are fixed, and the size in it must lead to more gzip or to that end.
    """
    for header in _ANY_BGZF_HEADER.finditer(stored, 0, BGZF_LARGEST_BLOCK + len(_BGZF_HEADER) + 1):
        end = header.start() + int.from_bytes(header[1], "little") + 1
        if stored[end : end + 2] in (b"\x1f\x8b", b"", b"\0", b"\0\0"):  # zeros may pad a file
            return header.start()
    return None


def lacks_bgzf_end(tail: bytes) -> bool:
    """Whether a file that ends in these bytes ends in a BGZF block with data, not the empty one."""
    # A block ends with the size of its text, and its header has its own size less one.
    return tail[-4:] != bytes(4) and any(
        header.start() + int.from_bytes(header[1], "little") + 1 == len(tail)
        for header in _ANY_BGZF_HEADER.finditer(tail)
    )


def decompressed(stored: io.RawIOBase, codec: Codec) -> BinaryIO:
    """A file of the plain bytes. Truncation, damage and bytes after the last stream all raise."""
    file = io.BufferedReader(stored, _READ_SIZE)
    if codec == "gzip":
        from xopen import xopen

        return xopen(file, "rb", threads=0)  # only without threads does it report every truncation
    chunks = _razip(file) if codec == "razip" else _streams(file, _decompressor_of(codec), codec)
    return io.BufferedReader(ChunkReader(chunks))


def _decompressor_of(codec: Codec) -> Callable[[], Any]:
    """A function that makes a decompressor for one stream of bzip2, xz or zstd."""
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor
    if codec == "xz":
        import lzma

        return lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    window = zstd.DecompressionParameter.window_log_max  # the largest, for files of zstd --long
    return lambda: zstd.ZstdDecompressor(options={window: window.bounds()[1]})


def _streams(file: BinaryIO, new_decompressor: Callable[[], Any], codec: Codec) -> Iterator[bytes]:
    """The plain bytes of one stream after another.

    The libraries' own file readers take damage at the start of a later stream for the end of the
    file, and would silently drop the rest.
    """
    data = b""
    while data := data or file.read(_READ_SIZE):
        if codec == "xz" and data[0] == 0:  # the format lets zeros pad a stream
            data = data.lstrip(b"\0")
            continue
        decompressor = new_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or file.read(_READ_SIZE)):
                raise EOFError("it ends inside a compressed stream")
            yield decompressor.decompress(data, _READ_SIZE)
            data = b""
        data = decompressor.unused_data


def _razip(file: BinaryIO) -> Iterator[bytes]:
    """The plain bytes of a file from early samtools, which is one gzip stream and then an index."""
    import zlib

    decompressor = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    while not decompressor.eof:
        if not (data := decompressor.unconsumed_tail or file.read(_READ_SIZE)):
            raise EOFError("it ends inside a compressed stream")
        yield decompressor.decompress(data, _READ_SIZE)

    # The number of blocks, an offset for every 2¹⁷ of them, an offset for each, and two sizes.
    index = decompressor.unused_data + file.read(4)
    blocks = int.from_bytes(index[:4], "big")
    expected = 4 + 8 * (blocks // 2**17 + 1) + 4 * blocks + 16
    found = len(index)
    while found <= expected and (more := file.read(_READ_SIZE)):
        found += len(more)
    if found not in (0, expected):
        raise ValueError("what follows its stream is not a razip index")


class ChunkReader(io.RawIOBase):
    """A file that reads from an iterator of bytes."""

    def __init__(self, chunks: Iterable[bytes | memoryview]) -> None:
        self._chunks = filter(None, chunks)  # an empty one would be taken for the end
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size


def write_compressed(
    chunks: Iterable[bytes], file: IO[bytes], suffix: str, is_last: bool = True
) -> None:
    """Write in the format of one of COMPRESSED_SUFFIXES. Gzip is BGZF, which tabix can index.

    In each format, a file may be the output of several calls. Only the last marks the end.
    """
    from xopen import xopen

    if (kind := COMPRESSED_SUFFIXES[suffix]) != "gz":
        with xopen(file, "wb", threads=0, format=kind) as compressed:
            compressed.writelines(chunks)
        return
    text = io.BufferedReader(ChunkReader(chunks))
    while block := text.read(_BGZF_TEXT):
        # A block is a gzip member whose header also has its size.
        with xopen(member := io.BytesIO(), "wb", threads=0, format="gz") as compressed:
            compressed.write(block)
        body = member.getvalue()[_GZIP_HEADER_SIZE:]
        size = len(_BGZF_HEADER) + 2 + len(body)
        file.write(_BGZF_HEADER + (size - 1).to_bytes(2, "little") + body)
    if is_last:
        file.write(_BGZF_END)
