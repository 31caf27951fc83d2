"""The settings' page. What it changes is written to policy.yaml."""

from typing import Literal

from fastapi import APIRouter
from pydantic import FiniteFloat
from starlette.responses import Response

from sayso.doors.http.context import Body, Here
from sayso.owner import policy_edits
from sayso.showcase.assistant import settings as assistant
from sayso.terms import JsonObject
from sayso.web.dashboard.rendering import page

router = APIRouter()


class ApprovalsForm(Body):
    """The policy checks their ranges."""

    hold_seconds: FiniteFloat
    expire_seconds: FiniteFloat
    notify: bool


class Protection(Body):
    profile: Literal["recommended", "strict"]
    packs: dict[Literal["gdpr", "ccpa", "hipaa"], bool]
    injection_scan: bool
    diet: Literal["auto", "full", "search"]


@router.get("/settings")
def settings_page(here: Here) -> Response:
    store, key = here.firewall.store, assistant.api_key(here.firewall.store)
    facts = {"assistant": assistant.current(store), "key_source": key and key.source}
    return page(here, "/settings", store=store, policy_path=here.firewall.policies.path, **facts)


@router.post("/dashboard/settings/approvals")
def set_approvals(body: ApprovalsForm, here: Here) -> JsonObject:
    before = here.firewall.policy.file.approvals.model_dump()
    changed = {key: value for key, value in body.model_dump().items() if value != before[key]}
    whole = {
        key: int(value) for key, value in changed.items() if isinstance(value, float) and value.is_integer()
    }
    if changed:
        policy_edits.set_keys(here.firewall, ["approvals"], changed | whole)
    return {"ok": True}


@router.post("/dashboard/settings/protection")
def set_protection(body: Protection, here: Here) -> JsonObject:
    file, changed = here.firewall.policy.file, JsonObject()
    extends = [body.profile, *(pack for pack, is_on in body.packs.items() if is_on)]
    if {*extends, "recommended"} != {*file.extends, "recommended"}:
        changed["extends"] = extends
    if body.injection_scan != file.injection_scan:
        changed["injection_scan"] = body.injection_scan
    if changed:
        policy_edits.set_keys(here.firewall, [], changed)
    if body.diet != file.diet.mode:
        policy_edits.set_keys(here.firewall, ["diet"], {"mode": body.diet})
    return {"ok": True}
