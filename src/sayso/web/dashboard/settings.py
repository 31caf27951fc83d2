"""The settings' page. What it changes is written to policy.yaml."""

from typing import Literal

from fastapi import APIRouter
from pydantic import FiniteFloat
from starlette.responses import Response

from sayso.doors.http.context import Body
from sayso.showcase.assistant import settings as assistant
from sayso.terms import JsonObject
from sayso.web.context import Here
from sayso.web.dashboard.rendering import page

router = APIRouter()


class ApprovalsForm(Body):
    """The settings for requests. The policy checks their ranges."""

    hold_seconds: FiniteFloat
    expire_seconds: FiniteFloat
    notify: bool


class Protection(Body):
    """The settings for rules, the injection scan and the diet."""

    profile: Literal["recommended", "strict"]
    packs: dict[Literal["gdpr", "ccpa", "hipaa"], bool]
    injection_scan: bool
    diet: Literal["auto", "full", "search"]


@router.get("/settings")
def settings_page(here: Here) -> Response:
    facts = {
        "assistant": assistant.current(here.firewall.store),
        "key_source": assistant.key_source(here.firewall),
    }
    return page(here, "/settings", owner=here.owner, policy_path=here.owner.policy.path, **facts)


@router.post("/dashboard/settings/approvals")
def set_approvals(body: ApprovalsForm, here: Here) -> JsonObject:
    before = here.firewall.policy.file.approvals.model_dump()
    changed = {key: value for key, value in body.model_dump().items() if value != before[key]}
    for key, value in changed.items():
        if isinstance(value, float) and value.is_integer():  # written as 30, not 30.0
            changed[key] = int(value)
    if changed:
        here.owner.policy.set_keys(["approvals"], changed)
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
        here.owner.policy.set_keys([], changed)
    if body.diet != file.diet.mode:
        here.owner.policy.set_keys(["diet"], {"mode": body.diet})
    return {"ok": True}
