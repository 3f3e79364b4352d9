"""quickXorHash, the one content hash that every kind of drive reports."""

from base64 import b64encode

_WIDTH = 160
_SHIFT = 11
_BLOCK = _WIDTH * 256


def quick_xor_hash(data: bytes) -> str:
    """Byte number i is rotated left by 11·i bits within 160 and XORed in; the length goes in at bit 96."""
    # Bytes that are 160 apart get the same rotation, so they are first XORed together, as large integers.
    columns = _folded(_folded(data, _BLOCK), _WIDTH)
    spread = 0
    for place, byte in enumerate(columns):
        spread ^= byte << (place * _SHIFT % _WIDTH)
    digest = (spread % (1 << _WIDTH)) ^ (spread >> _WIDTH) ^ (len(data) << 96)
    return b64encode(digest.to_bytes(_WIDTH // 8, "little")).decode()


def _folded(data: bytes, size: int) -> bytes:
    """The XOR of the data's pieces of this size."""
    total = 0
    for start in range(0, len(data), size):
        total ^= int.from_bytes(data[start : start + size], "little")
    return total.to_bytes(min(size, len(data)), "little")
