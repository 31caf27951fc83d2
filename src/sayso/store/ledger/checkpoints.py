"""A checkpoint: the ledger's head, signed. docs/ledger.md gives the format."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import rfc8785

from sayso.errors import StoreError, file_errors
from sayso.home import write_private
from sayso.records import timestamp
from sayso.store.keys.cipher import Cipher, is_signed
from sayso.terms import Json, JsonObject

KIND = "checkpoint"
_TEXTS = ("head", "time", "public_key", "signature")


@dataclass(frozen=True)
class Checkpoint:
    """The number and hash of the ledger's last entry at some time, with a signature."""

    seq: int
    head: str
    time: str
    public_key: str
    signature: str = ""

    def as_json(self) -> JsonObject:
        return {"kind": KIND, **vars(self)}

    @property
    def message(self) -> bytes:
        return rfc8785.dumps({name: value for name, value in self.as_json().items() if name != "signature"})

    @property
    def genuine(self) -> bool:
        """Whether the key that it names has signed it."""
        return is_signed(self.message, self.signature, self.public_key)


def make(cipher: Cipher, head: tuple[int, str], now: float) -> Checkpoint:
    unsigned = Checkpoint(*head, timestamp(now), cipher.public_key)
    return replace(unsigned, signature=cipher.sign(unsigned.message))


def from_json(data: Json) -> Checkpoint | None:
    """Parse a checkpoint. Returns None for anything of another shape."""
    if not isinstance(data, dict) or data.keys() != {"kind", "seq", *_TEXTS} or data["kind"] != KIND:
        return None
    if type(data["seq"]) is not int or not 0 <= data["seq"] < 2**53:
        return None
    texts = [data[name] for name in _TEXTS]
    return Checkpoint(data["seq"], *texts) if all(isinstance(t, str) and t.isascii() for t in texts) else None


def read(path: Path) -> Checkpoint | None:
    """Read a checkpoint's file. Returns None if the file is missing, or holds no checkpoint."""
    try:
        return from_json(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from None


def write(path: Path, checkpoint: Checkpoint) -> None:
    with file_errors(f"Cannot write {path}", kind=StoreError):
        write_private(path, json.dumps(checkpoint.as_json()) + "\n")
