"""The flow check: who a call goes to and what it can do, given what its session has seen."""

from sayso.policy.addressees import is_host, is_in_words, is_named, is_public
from sayso.policy.case import Addressee, CallState, Case
from sayso.policy.checks import grants
from sayso.policy.plan import Code, Reason, Refusal, Step
from sayso.policy.policy import Policy
from sayso.terms import Capability, SessionState, Tier

VISITS_PER_MINUTE = 20


def check_flow(case: Case, policy: Policy, state: CallState) -> Step:
    notes = [f"the session is {state.session.state}", f"the call can {case.capability}"]
    step = Step("flow", "")
    if may_browse(case, policy, state):
        notes.append("it follows a link that a result gave")
    else:
        notes += _check_addressees(step, case, policy, state)
    if state.hostile and (case.addressees or case.capability is not Capability.READ):
        step.questions.append(Reason("hostile", "the session has met an injection"))
    if case.left_to_client and not policy.strict:
        notes.append("the client's own prompt covers that")
    elif why := _needs_grant(case, policy, state):
        if grant := grants.for_action(case, policy, state):
            notes.append(f"grant {grant} allows that")
        else:
            step.questions.append(Reason("action", why))
    step.note = "; ".join(notes)
    return step


def may_browse(case: Case, policy: Policy, state: CallState) -> bool:
    """Whether the call only follows a link from a result, and so carries nothing but the choice of it."""
    return (
        case.plain_get is not None
        and policy.upstreams[case.tool.server].browse
        and not policy.strict
        and not state.hostile
        and state.link_was_seen
        and state.recent_visits < VISITS_PER_MINUTE
        and all(is_public(addressee.text) for addressee in case.addressees)
    )


def vouched_by(addressee: Addressee, case: Case, policy: Policy, state: CallState) -> str | None:
    """Who vouches for an addressee, in words, or None if nobody does."""
    named = (*policy.file.vouched, *policy.upstreams[case.tool.server].vouched)
    if is_named(addressee.text, named) or (addressee.host and addressee.text in policy.sites):
        return "the policy"
    if is_in_words(addressee.text, state.session.prompts):
        return "the owner's prompt"
    if addressee.fingerprint in state.vouched:
        return "the owner" if addressee.host else "a tool that vouches"
    grant = grants.for_addressee(case, addressee, policy, state)
    return grant and f"grant {grant}"


def _check_addressees(step: Step, case: Case, policy: Policy, state: CallState) -> list[str]:
    notes = []
    for n, addressee in enumerate(case.addressees, 1):
        voucher = vouched_by(addressee, case, policy, state)
        notes.append(f"addressee {n} is vouched for by {voucher or 'nobody'}")
        unknown = addressee.host is not None and addressee.host.tier is Tier.UNKNOWN
        if unknown and policy.strict:
            step.refusal = Refusal(Code.HOST_UNKNOWN, "the strict profile reaches only verified hosts")
        elif unknown and not (voucher and is_host(addressee.text)):
            step.questions.append(Reason("host", "the host has not been verified"))
        elif not voucher:
            step.questions.append(Reason("addressee", "nobody has vouched for the addressee"))
    if state.session.state is not SessionState.CLEAN and unvouched_links(case, policy, state):
        step.questions.append(Reason("link", "the content links to a host that nobody has vouched for"))
    return notes


def unvouched_links(case: Case, policy: Policy, state: CallState) -> list[Addressee]:
    return [link for link in case.links if not vouched_by(link, case, policy, state)]


def _needs_grant(case: Case, policy: Policy, state: CallState) -> str | None:
    """Why the call needs a grant or an answer, or None if it does not."""
    session, capability = state.session, case.capability
    exposed = session.state is not SessionState.CLEAN
    sends = capability in (Capability.SEND, Capability.PAY)
    is_addressed = not all(addressee.is_incidental for addressee in case.addressees)
    if case.tool.changes_access:
        return "the call changes who has access"
    if case.tool.books:
        return "the call makes a booking"
    if capability in (Capability.DELETE, Capability.EXEC) or (sends and not is_addressed):
        return f"the call can {capability}, and has no grant"
    if policy.strict and (sends or (exposed and capability is Capability.WRITE)):
        return f"the strict profile asks before this {capability}"
    # Naming a public repository vouches for it as an addressee, not for what was read elsewhere.
    if sends and case.tool.published and exposed and session.sources - {case.source}:
        return "strangers may read this, and the session has read from other places"
    return None
