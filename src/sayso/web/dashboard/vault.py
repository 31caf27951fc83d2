"""The vault's page. It holds no value: each is fetched when the owner asks, and that is recorded."""

from collections import Counter

from fastapi import APIRouter
from starlette.responses import Response

from sayso.owner.reports import disclosures
from sayso.owner.vault import META_KEYS
from sayso.terms import HARD_LINE_TYPES
from sayso.web.context import Here, TextBody
from sayso.web.dashboard import rendering
from sayso.web.dashboard.rendering import page, part

router = APIRouter()


@router.get("/vault")
def vault_page(here: Here) -> Response:
    behind, items = rendering.index_progress(here), here.owner.vault.items()
    sent = Counter() if behind else here.owner.reports.items_sent()
    items.sort(key=lambda item: disclosures.GROUPS.index(disclosures.group_of(item.type)))
    facts = {"items": items, "label": here.owner.vault.label, "hard_lines": HARD_LINE_TYPES}
    return page(here, "/vault", sent=sent, behind=behind, **facts)


@router.get("/dashboard/vault/new")
def item_sheet(here: Here) -> Response:
    return part("item", types=here.firewall.policy.data_types, details=META_KEYS)


@router.post("/dashboard/vault/restore")
def restore(body: TextBody, here: Here) -> Response:
    return part("restored", revealed=here.owner.vault.reveal(body.text))
