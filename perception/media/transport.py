"""Sifts an MPEG transport stream. A muxer would number the packets anew, and so hide where some were lost."""

import io
import struct
from collections.abc import Iterator
from typing import IO

_SYNC, _PACKET = b"G", 188
_STRIDES = (188, 192, 204)
"""Blu-ray adds a time to each packet, and broadcasts add error correction."""
_PID = 0x1FFF


def copy_stream(source: IO[bytes], pid: int, target: IO[bytes]) -> None:
    """Keeps one stream, and the tables that say where and what it is."""
    wanted = {0, pid}
    for packet in _packets(source):
        found = int.from_bytes(packet[1:3]) & _PID
        if found == 0:
            wanted |= _program_maps(packet)
        if found in wanted:
            target.write(packet)


def _packets(file: IO[bytes]) -> Iterator[bytes]:
    head = file.read(2**15)
    stride = max(_STRIDES, key=lambda stride: max(head[first::stride].count(_SYNC) for first in range(stride)))
    file.seek(0)
    while len(data := file.read(stride)) >= _PACKET:
        if (start := data.find(_SYNC)) == 0:
            yield data[:_PACKET]
        elif start > 0:
            file.seek(start - len(data), io.SEEK_CUR)


def _program_maps(packet: bytes) -> set[int]:
    """From the table of programs."""
    payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
    table = payload[1 + payload[0] :] if payload else b""
    entries = table[8 : (int.from_bytes(table[1:3]) & 0xFFF) - 1]
    pairs = struct.iter_unpack(">HH", entries[: len(entries) // 4 * 4])
    return {pid & _PID for program, pid in pairs if program}
