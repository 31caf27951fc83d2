"""Saved items. A value leaves by one route only, which records that."""

import re
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from sayso.doors.http.context import Body, Here
from sayso.errors import InputError
from sayso.firewall import Firewall
from sayso.owner import vault
from sayso.terms import JsonObject, SavedItem, label_of
from sayso.tokens import saved_token
from sayso.web.compat.shapes import milliseconds, stated

router = APIRouter(prefix="/api/vault", tags=["vault"])
Key = Annotated[str, Path(alias="id", pattern=r"^[ -~]+$")]
_MASKED = "••••••••"


class NewItem(Body):
    id: str | None = None
    """The key of the item to replace."""
    key: str | None = None
    """The model sees it, in {{vault:key}}. Default: made from the data type."""
    label: str = Field(default="", max_length=200)
    category: str
    value: str
    sensitivity: int | None = Field(default=None, ge=1, le=5)
    """Sensitivity belongs to the data type, and the reply gives the one that holds."""
    keywords: list[str] = Field(default=[], max_length=100)
    meta: dict[str, str | float] = Field(default={})


class Pasted(Body):
    text: str


@router.post("")
def save_item(body: NewItem, here: Here) -> JsonObject:
    firewall, data_type = here.firewall, body.category.lower()
    key = (body.key or body.id or _free_key(firewall, body.label, body.value, data_type)).lower()
    meta = {name.lower(): str(value) for name, value in body.meta.items()}
    vault.save_item(firewall, SavedItem(key, data_type, body.value, meta, tuple(body.keywords), body.label))
    if body.id and body.id.lower() != key and body.id.lower() in firewall.store.saved_items():
        vault.remove_item(firewall, body.id.lower())
    return next(item for item in items(firewall, []) if item["key"] == key)


@router.post("/restore")
def restore_text(body: Pasted, here: Here) -> JsonObject:
    """Text with its tokens restored, and how many of them are unknown. It is recorded."""
    return vault.reveal(here.firewall, body.text)._asdict()


@router.delete("/{id}")
def remove_item(key: Key, here: Here) -> JsonObject:
    vault.remove_item(here.firewall, key.lower())
    return {"ok": True}


@router.get("/{id}/reveal")
def reveal_item(key: Key, here: Here) -> JsonObject:
    """It is recorded."""
    if key.lower() not in here.firewall.store.saved_items():
        raise InputError("There is no saved item with that key. `GET /api/state` lists them.")
    return {"value": vault.reveal(here.firewall, saved_token(key.lower())).text}


def items(firewall: Firewall, footprint_rows: list[JsonObject]) -> list[JsonObject]:
    """Without values, details or keywords, each of which gives an item away."""
    flows = defaultdict(list)
    for one in (i for row in footprint_rows for cell in row["cells"].values() for i in cell["items"]):
        if one["state"] != "protected":
            flows[one["item"]].append(one)
    with firewall.store.database.read() as connection:
        saved, times = firewall.store.vault.items(connection), firewall.store.vault.saved_at(connection)
    return [
        {
            "id": item.key,
            "key": item.key,
            "token": saved_token(item.key),
            "label": firewall.redact(item.label) or label_of(item.type),
            "category": item.type,
            "sensitivity": firewall.policy.sensitivity(item.type),
            "masked": _MASKED,
            **dict.fromkeys(("createdAt", "updatedAt"), milliseconds(times[item.key])),
            "flows": sum(one["count"] for one in flows[item.key]),
            **stated(lastSharedAt=milliseconds(max((o["last_at"] for o in flows[item.key]), default=None))),
        }
        for item in saved
    ]


def _free_key(firewall: Firewall, label: str, value: str, data_type: str) -> str:
    """From the label, unless that would tell the model the value."""
    words = re.findall(r"[a-z0-9]+", label.lower())
    telling = not words or set(words) & set(re.findall(r"[a-z0-9]+", value.lower()))
    stem = data_type.rpartition(".")[2] if telling or data_type.startswith("health") else "_".join(words)[:56]
    taken = firewall.store.saved_items()
    return next(k for k in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if k not in taken)
