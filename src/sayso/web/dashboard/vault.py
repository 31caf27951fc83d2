"""The vault's page. It holds no value: each is fetched when the owner asks, and that is recorded."""

from collections import Counter

from fastapi import APIRouter
from starlette.responses import Response

from sayso.doors.http.context import Here
from sayso.owner.reports import disclosures
from sayso.owner.reports.footprint import items_sent
from sayso.owner.vault import META_KEYS, reveal
from sayso.terms import HARD_LINE_TYPES
from sayso.web.compat import vault
from sayso.web.dashboard import rendering
from sayso.web.dashboard.rendering import page, part

router = APIRouter()


@router.get("/vault")
def vault_page(here: Here) -> Response:
    firewall, behind = here.firewall, rendering.index_progress(here)
    items, sent = vault.items(firewall, []), Counter() if behind else items_sent(firewall.store)
    items.sort(key=lambda item: disclosures.GROUPS.index(disclosures.group_of(item["category"])))
    return page(here, "/vault", items=items, sent=sent, behind=behind, hard_lines=HARD_LINE_TYPES)


@router.get("/dashboard/vault/new")
def item_sheet(here: Here) -> Response:
    return part("item", types=here.firewall.policy.data_types, details=META_KEYS)


@router.post("/dashboard/vault/restore")
def restore(body: vault.Pasted, here: Here) -> Response:
    return part("restored", revealed=reveal(here.firewall, body.text))
