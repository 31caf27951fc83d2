"""Finds phone numbers, e-mail and IP addresses, and the names and birth dates that a text introduces."""

import ipaddress
import re
from collections.abc import Iterator

from sayso.detect.findings import Finding
from sayso.detect.people import PARTICLES, could_be_name, is_clearly_name, is_likely_name
from sayso.detect.text import before, fold, is_ordinary, is_other_number, line_end, line_start, stands_alone
from sayso.detect.values import DATE

# A run of digit groups with seven digits or more. It may hold several numbers.
PHONE = r"\(?\+?\(?\d(?:(?:[ ./-]| - |[ -]?\(|\)[ .-]?)?\d){6,60}(?:,? ?(?i:x|ext\.?|extension) ?\d{1,6})?"

_EXTENSION = re.compile(r"(?i),? ?(?:x|ext\.?|extension) ?\d{1,6}$")
_GROUP = re.compile(r"\d+")
_NORTH_AMERICAN = re.compile(
    r"(?<![\d.-])(?:(?:00)?1[ .-]?)?"
    r"(?:\(\d{3}\)[ -]?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}(?![\d.-])"
)
_AREA_IN_BRACKETS = re.compile(
    r"\(\d{2,5}\) ?\d{3,5}(?:[ -]\d{3,4}|(?: \d{2,3}){2})|\(0\d{1,4}\)[ -]?\d{6,8}"
)
_NOT_A_PHONE = re.compile(
    r"(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d(?!\d|[-./]\d)|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d(?!\d)"
    r"|\d+\.\d+$|\d{1,3}(?:\.\d{1,3}){3}$|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d$"
    r"|\d\.\d+\.\d+|\d{1,3}(?:[ .]000)+$"
)
_TIMESTAMP = re.compile(r"1\d{9}(?:\d{3})?|20\d\d[01]\d[0-3]\d(?:\d{4,6})?")
_NOUN = (
    r"(?:tele|cell|smart)?phones?|tel|tlf|ph|mobile?|mob|cell|fax|landline"
    r"|hotline|helpline|whatsapp|sms|voicemail"
    r"|tele[fp]\w{2,10}|handy|celular|movil|portable|(?:my|his|her|your"
    r"|our|their|contact|callback|new|this) number|(?:mon|mi|meu|mio) numero|(?:meine|mijn|mitt|ruf) ?nummer"
)
_VERB = (
    r"call(?:s|ed|ing|back)?|dial(?:l?ed|l?ing)?|r[ia]ng(?:ing)?|text(?:s|ed|ing)?|messag(?:es?|ed|ing)"
    r"|reach(?:ed|able)?|contact(?:ed)?|answer(?:s|ing)?|pick(?:ing|s)? up|phoned|faxed|speak|available"
    r"|get (?:a ?)?hold|get in touch|talk|(?:sen[dt]|sending) (?:\w+ ){1,3}"
    r"(?:code|otp|pin|alerts?|reminders?)"
    r"|\w*rufen|erreich\w+|appel\w+|joindre|llam\w+|lig(?:ue|ar)|chiam\w+"
)
_LABEL = (
    r"office|desk|home|work|direct|main|day|evening|line|number|reservations|bookings|[ei]nquiries|[tmpf]"
)
_NOUN_CUE = re.compile(rf"\b(?:{_NOUN})\b[^\d\n=;{{}}\[\]<>]{{0,40}}\s{{0,4}}$")
_NEXT_TO_NOUN = re.compile(rf"\b(?:{_NOUN})(?: numbers?| no)?(?: is)?[\s.:#-]{{0,6}}$")
_VERB_CUE = re.compile(rf"\b(?:{_VERB})\b[a-z ,':]{{0,45}}$")
_VERB_AND_PERSON = re.compile(
    rf"\b(?:{_VERB}) (?:[a-z']+ ){{0,5}}(?:at|on|to|me|us|via|from|au|al|unter):? $"
)
_LABEL_CUE = re.compile(rf"\b(?:{_LABEL})(?: ?[:.]| is)\s{{1,4}}$")
_CUE_AFTER = re.compile(
    rf"(?i)[ -]{{1,3}}\(?(?:{_NOUN}|office|desk|home|work)\b(?! ?[:=])| is (?:my"
    rf"|his|her|our|the) (?:\w+ )?(?:number|{_NOUN})\b"
)
# What may stand before digits with no layout at all: a label, or a verb that takes the number as its object.
_DIRECT_CUE = re.compile(
    r"(?:\b(?:(?:office|desk|home|work|direct|reservations|bookings):|(?:call|dial|text|ring)(?:ing|ed)?"
    r"|messaging)|(?:\n|\| )[tmf][:.]) $"
)
_SIGNATURE_CUE = re.compile(r"(?:\n|\| )[TMF] $")
# The line above is the end of an address, or an e-mail address.
_CONTACT_ABOVE = re.compile(
    r"(?:\n(?:[A-Z]-)?\d[\d -]{2,7}\d (?:[A-Z]{2} )?[A-Z][a-z][A-Za-z .'-]{1,30}"
    r"|\n[A-Z][a-z][A-Za-z ,.'-]{1,40} \d{4,6}|\w@[\w.-]{1,40}\.[a-z]{2,6})\s{1,4}$"
)
_LINE_END = re.compile(r" *(?:\r?\n|\Z)")
_ANOTHER = re.compile(r"\d(?:,| or| and| /|, or) $")
# Countries whose national numbers start with a trunk zero, most written about first.
_REGIONS = ("GB", "DE", "FR", "AU", "IN", "NL", "BE", "CH", "SE", "JP", "IT", "ZA", "NZ", "IE")


def phones(shadow: str, start: int, end: int) -> Iterator[Finding]:
    if shadow[start] == "(" and ")" not in shadow[start : start + 8]:
        start += 1
    extension = _EXTENSION.search(shadow, start, end)
    last = extension.start() if extension else end
    if shadow.count("(", start, last) > shadow.count(")", start, last):
        end = last = len(shadow[start : shadow.rfind("(", start, last)].rstrip(" -")) + start
    number = shadow[start:last]
    if "+" in number[:2] and not shadow[start - 1 : start].isalnum():
        length = _international_length(number) or (len(number) if _is_cued(shadow, start, end, number) else 0)
        stop = end if length == len(number) else start + length
        if length and stands_alone(shadow, start + 1, stop):
            yield _phone(start, stop)
            if stop == end:
                return
    elif number and stands_alone(shadow, start, end) and _is_national(shadow, start, end, number):
        yield _phone(start, end)
        return
    for match in _NORTH_AMERICAN.finditer(number):
        first, stop = start + match.start(), end if match.end() == len(number) else start + match.end()
        if stands_alone(shadow, first, stop) and not is_other_number(shadow, first):
            yield _phone(first, stop)


def _phone(start: int, end: int) -> Finding:
    return Finding("contact.phone", start, end, "PHONE", "pattern")


def _international_length(number: str) -> int:
    """The length of the number at the start of a run, which may go on into a date or another number."""
    dotted = r"\+\d\d?\.\d{9,10}|\+\d[\d.]{12,}"
    if _NOT_A_PHONE.match(number.lstrip("(+")) and not re.fullmatch(dotted, number):
        return 0
    import phonenumbers

    digits, length = "", 0
    for group in _GROUP.finditer(number.replace("(0)", "( )")):
        digits += group[0]
        if len(digits) > 15 or digits[0] == "0":
            break
        if len(digits) < 8 or number[group.end() : group.end() + 1] not in ("", " ", "/"):
            continue
        try:
            parsed = phonenumbers.parse("+" + digits)
        except phonenumbers.NumberParseException:
            continue
        grouped = group.start() > 1
        # A long or grouped number needs only the right length. Others could be signed integers or decimals.
        telling = len(digits) >= (10 if grouped else 11) and "." not in number[:4]
        reason = phonenumbers.is_possible_number_with_reason(parsed)
        fits = reason == phonenumbers.ValidationResult.IS_POSSIBLE
        if (telling and fits) or ((grouped or len(digits) > 9) and phonenumbers.is_valid_number(parsed)):
            length = group.end()
    return length


def _is_national(shadow: str, start: int, end: int, number: str) -> bool:
    if _is_cued(shadow, start, end, number):
        return True
    if number[0] not in "(0" or _NOT_A_PHONE.match(number) or is_other_number(shadow, start):
        return False
    if _AREA_IN_BRACKETS.fullmatch(number):
        return True
    groups = _GROUP.findall(number)
    in_hex_dump = re.match(r" [0-9a-fA-F]{2}\b", shadow[end : end + 4])
    if len(groups) < 2 or not 10 <= sum(map(len, groups)) <= 15 or in_hex_dump:
        return False
    if number.startswith("00"):
        return len(groups[0]) > 2 and _international_length("+" + number[2:]) == len(number) - 1
    return groups[0][0] == "0" and any(_is_written_as_in(region, groups) for region in _REGIONS)


def _is_written_as_in(region: str, groups: list[str]) -> bool:
    import phonenumbers

    try:
        parsed = phonenumbers.parse("".join(groups), region)
    except phonenumbers.NumberParseException:
        return False
    national = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
    usual = _GROUP.findall(national)
    # Two groups are too little of a layout, except for the United Kingdom's five and six digits.
    return usual == groups and (len(groups) > 2 or region == "GB") and phonenumbers.is_valid_number(parsed)


def _is_cued(shadow: str, start: int, end: int, number: str) -> bool:
    if not 7 <= sum(map(str.isdigit, number)) <= 15:
        return False
    lead = before(shadow, start)
    if _ANOTHER.search(lead[-7:]):
        lead = re.sub(r"[+(]*\d[\d ().-]{5,20}(?:,| or| and| /|, or) $", "", before(shadow, start, 90))
    if _NEXT_TO_NOUN.search(lead):
        return not _NOT_A_PHONE.match(number) or number.count(".") == 3
    if _NOT_A_PHONE.match(number.lstrip("+")) or _TIMESTAMP.fullmatch(number):
        return False
    cued = _NOUN_CUE.search(lead) or _VERB_AND_PERSON.search(lead) or _CUE_AFTER.match(shadow, end)
    if not cued and number.isdigit():
        cued = _DIRECT_CUE.search(lead) if len(number) > 7 else None
    elif not cued:
        cued = _VERB_CUE.search(lead) or _LABEL_CUE.search(lead)
    if not cued and _LINE_END.match(shadow, end) and shadow[start - 1 : start] == "\n":
        cued = _CONTACT_ABOVE.search(shadow, max(0, start - 60), start)
    cued = cued or _SIGNATURE_CUE.search(shadow, max(0, start - 4), start)
    return bool(cued) and not is_other_number(shadow, start) and not re.search(_ACCOUNT, lead)


_ACCOUNT = (
    r"\b(?:card|cc|account|ssn|security|licen[sc]e|passport|routing|imei)(?: number| no\.?)?(?: is)?[ :#]*$"
)


# E-mail addresses, UPI handles and IP addresses.

_LOCAL_PART = r"[A-Za-z0-9_](?:[A-Za-z0-9._%+-]|'[A-Za-z])*"
EMAIL = _LOCAL_PART + r"@(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[A-Za-z]{2,}(?:--[a-z0-9]+)?"
UPI = (
    r"[A-Za-z0-9][A-Za-z0-9._-]+@(?i:ok(?:axis|hdfcbank|icici|sbi)|ybl|ibl"
    r"|axl|apl|yapl|upi|paytm|pt(?:yes|axis|sbi|hdfc)"
    r"|sbi|icici|hdfcbank|axisbank|kotak|pnb|barodampay|idfcbank|yesbank|indus"
    r"|federal|airtel|freecharge|wa(?:icici|sbi))\b"
)
IPV4 = r"\b\d{1,3}(?:\.\d{1,3}){3}\b"
IPV6 = r"\b[0-9A-Fa-f]{3,4}(?:::?[0-9A-Fa-f]{1,4}){2,7}\b"

# Endings that make `name@x.y` a file or a systemd unit: logo@2x.png, getty@tty1.service.
_FILE_ENDING = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|[cm]?js|tsx?|jsx|json|css|tgz|gz|patch|service|socket|html)$"
)
_URL_USER = re.compile(
    r"""://(?:[^\s/"'<>?,;|]*|[\w.%+-]*:(?!\d{1,5}[/?#,;|'])(?:[^\s"<>@]|@[^\s"<>@./]*(?=@)|@(?=[^.]*$))*)$"""
)
# Only these put a login before a host. A server's own scheme names a record: customer://ana@example.com.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,30})://$")
_NETWORK_SCHEME = re.compile(
    r"(?i)(?:https?|wss?|[st]?ftps?|ssh|scp|rsync|git|svn|hg|bzr|smb|nfs|afp|telnet|vnc|rdp|socks\w*|ldaps?"
    r"|smtps?|imaps?|pop3s?|amqps?|mqtts?|nats|rediss?|postgres(?:ql)?|mysql|mariadb|mssql|sqlserver|oracle"
    r"|mongodb|clickhouse|snowflake|abfss?|wasbs?|rtsp)(?:$|\+)"
)
_VERSION_CUE = re.compile(
    r"(?:\b(?:v|ver|version|release|section|sec|chapter|rfc ?\d+|oid|build"
    r"|firmware)s?\b[^\d\n]{0,14}|(?:version|oid|objectidentifier)\w*\W{1,6}"
    r"|[=~><]=\s?|[\^~#-]|[a-z]/|\d\.|\w_)$"
)
_IP_CUE = re.compile(r"\bip|addr|host|server|dns|ping|from|gateway|://")
_RESERVED = (
    "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 "
    "203.0.113.0/24 ::/127 2001:db8::/32 3fff::/20 ff00::/8 "
    "192.88.99.0/24 2001:1::/32"  # anycast for protocols
)
_NOT_ANYONES = [ipaddress.ip_network(network) for network in (_RESERVED.split())]


def email(shadow: str, start: int, end: int) -> Iterator[Finding]:
    if re.match(r"(?:[bruf]|rb|N|E)'", shadow[start : start + 3]) and shadow[end : end + 1] == "'":
        start = shadow.index("'", start) + 1  # a string prefix, not O'Brien
    address, after = shadow[start:end], shadow[end : end + 2]
    if _FILE_ENDING.search(address[-10:]) or after[:1] in ("(", "_") or after in (":/", ":~"):
        return
    if address.startswith(("git@", "hg@")) or re.search(r"@\d+\.\d+\.[\dx]", address):
        return
    lead = before(shadow, start, 200)
    scheme = lead.endswith("://") and _SCHEME.search(lead)
    if (scheme and not _NETWORK_SCHEME.match(scheme[1])) or not _URL_USER.search(lead):
        yield Finding("contact.email", start, end, "EMAIL", "pattern")


def upi(shadow: str, start: int, end: int) -> Iterator[Finding]:
    if not re.match(r"[.-][A-Za-z0-9]", shadow[end : end + 2]):
        yield Finding("financial.account", start, end, "UPI", "pattern")


def ip(shadow: str, start: int, end: int) -> Iterator[Finding]:
    written, lead = shadow[start:end], before(shadow, start, 40)
    try:
        address = ipaddress.ip_address(written)
    except ValueError:
        return
    if any(address in network for network in _NOT_ANYONES) or re.match(r"\.\w|-[a-z]", shadow[end : end + 2]):
        return
    if address.version == 4:
        parts = address.packed
        if parts[3] == 0 or _VERSION_CUE.search(lead):
            return
        # 4.2.1.7 is more often a version or a section than an address.
        if parts[0] != 10 and max(parts) < 48 and not _IP_CUE.search(lead):
            return
    elif lead.endswith(":") and lead[-2:-1] in "0123456789:":
        return
    yield Finding("network.ip", start, end, "IP", "pattern")


# Names and birth dates that a text introduces as such, or that stand beside an e-mail address.

BORN = rf"\b(?i:born(?: on)?|(?:date of birth|birth ?date|birthday|dob)(?: is| was)?) ({DATE})"
INTRODUCED = (
    r"\b(?i:(?:my|his|her|their) (?:\w+ )?name is) ([A-Z][A-Za-z'-]+(?:(?: [A-Z]\.)? [A-Z][A-Za-z'-]+){0,3})"
)
# A letter's greeting, and the line under its closing.
ADDRESSED = (
    r"(?m:^(?:Dear |(?i:(?:(?:kind|best|warm) )?regards|(?:yours )?sincerely|best|thanks|cheers"
    r"|mit freundlichen grusen|cordialement),?\r?\n(?:\r?\n)?)"
    r"([A-Z][A-Za-z'.-]+(?: [A-Za-z'.-]+){0,3}),?\r?$)"
)

_SIGNED = re.compile(
    r"""(?i)(?:\b(?:author|commit|committer|tagger|from|to|cc)|-by):[ \t]*+(?:<git\.Actor )?["']?"""
    r"""([^<>@:"\n]{1,80}?)["']? <$"""
)
_DISPLAY_NAME = re.compile(r"""((?:[^\W\d_][\w.'’-]{0,30}+,? ){0,4}[^\W\d_][\w.'’-]{0,30}+)"? <$""")
_CELL = re.compile(
    r"""(?:^[-+]?|(?<=[,;|\t'"])) *+([^\W\d_][^,;|\t"\r\n]{3,60}?)(?= *+(?:[,;|\t"\r]|'[,)\]]|$))"""
)


def born(shadow: str, start: int, end: int) -> Iterator[Finding]:
    yield Finding("identity.dob", start, end, "DOB", "pattern")


def introduced(shadow: str, start: int, end: int) -> Iterator[Finding]:
    yield _name(start, end)


def addressed(shadow: str, start: int, end: int) -> Iterator[Finding]:
    if is_likely_name(shadow[start:end]):
        yield _name(start, end)


def names_beside(text: str, email: Finding) -> Iterator[Finding]:
    """The name in `Ana Silva <ana@example.com>`, or in another cell of a row that has lost its header."""
    start = line_start(text, email.start, 120)
    if text[email.start - 2 : email.start] == " <":
        lead = text[start : email.start]
        if (signed := _SIGNED.search(lead)) and signed[1].strip():
            yield _name(start + signed.start(1), start + signed.end(1))
        elif shown := _DISPLAY_NAME.search(lead):
            yield from _display_name(shown[1], start + shown.start(1))
        return
    left, right = text[max(0, email.start - 3) : email.start], text[email.end : email.end + 2]
    if left.endswith((': "', ':"', ": '")) or not any(mark in left + right for mark in ",;|\t"):
        return
    line = text[start : line_end(text, email.end, 120)]
    mailbox = fold(text[email.start : email.end].partition("@")[0])
    for cell in _CELL.finditer(line):
        keyed = line[max(0, cell.start(1) - 4) : cell.start(1)].rstrip("\"' ").endswith((":", "="))
        if " " in cell[1] and not keyed and (is_clearly_name(cell[1]) or _spells(cell[1], mailbox)):
            yield _name(start + cell.start(1), start + cell.end(1))


def _spells(name: str, mailbox: str) -> bool:
    """Whether a mailbox is made from a likely name, which vouches for a name that no list has."""
    return any(len(word) > 3 and word in mailbox for word in fold(name).split()) and is_likely_name(name)


def _display_name(words: str, start: int) -> Iterator[Finding]:
    parts = words.split(" ")
    first = len(parts)
    while first and (parts[first - 1][0].isupper() or parts[first - 1] in PARTICLES):
        first -= 1
    # "Contact Ana Silva" starts with a capital too.
    while first < len(parts) - 1 and not is_clearly_name(" ".join(parts[first:])):
        if not is_ordinary(parts[first].lower().rstrip(",.")):
            break
        first += 1
    name = " ".join(parts[first:])
    if could_be_name(name) and (is_likely_name(name) or (" " in name and not is_ordinary(parts[-1].lower()))):
        yield _name(start + len(words) - len(name), start + len(words))


def _name(start: int, end: int) -> Finding:
    return Finding("identity.name", start, end, "NAME", "pattern")
