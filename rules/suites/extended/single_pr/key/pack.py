"""Writes a git repository without git, so that its bytes depend on no program's version."""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections.abc import Mapping

KINDS = {"commit": 1, "tree": 2, "blob": 3}


def sha1(data: bytes) -> bytes:
    return hashlib.sha1(data).digest()


def entry(kind: str, body: bytes) -> bytes:
    """A pack entry. Stored, not compressed: builds of zlib compress differently."""
    head, rest = [KINDS[kind] << 4 | len(body) & 15], len(body) >> 4
    while rest:
        head[-1] |= 128
        head.append(rest & 127)
        rest >>= 7
    block = b"\x78\x01\x01" + struct.pack("<HH", len(body), len(body) ^ 0xFFFF)
    return bytes(head) + block + body + struct.pack(">I", zlib.adler32(body))


class Repository:
    def __init__(self) -> None:
        self.entries: dict[bytes, bytes] = {}

    def add(self, kind: str, body: bytes) -> bytes:
        name = sha1(f"{kind} {len(body)}\0".encode() + body)
        self.entries[name] = entry(kind, body)
        return name

    def tree(self, files: Mapping[str, str]) -> bytes:
        body = b""
        # Git sorts a folder as if its name ended in a slash.
        for name in sorted({"".join(path.partition("/")[:2]) for path in files}):
            if name.endswith("/"):
                below = {p.removeprefix(name): t for p, t in files.items() if p.startswith(name)}
                body += f"40000 {name[:-1]}\0".encode() + self.tree(below)
            else:
                body += f"100644 {name}\0".encode() + self.add("blob", files[name].encode())
        return self.add("tree", body)

    def commit(self, files: Mapping[str, str], parent: str, who: str, when: int, text: str) -> str:
        signature = f"{who} <{who.split()[0].lower()}@example.invalid> {when} +0000"
        lines = [f"tree {self.tree(files).hex()}", *([f"parent {parent}"] if parent else [])]
        lines += [f"author {signature}", f"committer {signature}", "", text, ""]
        return self.add("commit", "\n".join(lines).encode()).hex()

    def files(self, branches: Mapping[str, str]) -> dict[str, str | bytes]:
        """The contents of the `.git` folder, with `main` checked out."""
        names, offsets = sorted(self.entries), []
        pack = b"PACK" + struct.pack(">II", 2, len(names))
        for name in names:
            offsets.append(len(pack))
            pack += self.entries[name]
        fanout = [sum(name[0] <= byte for name in names) for byte in range(256)]
        checksums = [zlib.crc32(self.entries[name]) for name in names]
        index = b"\xfftOc" + struct.pack(">257I", 2, *fanout) + b"".join(names)
        index += struct.pack(f">{2 * len(names)}I", *checksums, *offsets) + sha1(pack)
        return {
            "HEAD": "ref: refs/heads/main\n",
            "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
            "objects/pack/pack-history.pack": pack + sha1(pack),
            "objects/pack/pack-history.idx": index + sha1(index),
            **{f"refs/heads/{name}": f"{commit}\n" for name, commit in branches.items()},
        }
