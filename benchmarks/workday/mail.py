"""The person's mail provider: an inbox over IMAP, and an SMTP server that keeps what it is given."""

import email
import email.policy
import imaplib
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from subprocess import DEVNULL

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session

from .loopback import HOST, free_port, process, wait_for_port

ACCOUNT = "work"
ADDRESS = "noor@harborprint.example"
PASSWORD = "Tq7-vmXe-40Lb-zzKd"


@dataclass(frozen=True)
class Mail:
    """A delivered mail, as its reader gets it."""

    subject: str
    body: str
    in_reply_to: str | None = None
    attachments: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Provider:
    """The provider's ports, and each mail that it was given, with its recipient."""

    imap_port: int = field(default_factory=free_port)
    smtp_port: int = field(default_factory=free_port)
    delivered: list[tuple[str, Mail]] = field(default_factory=list)

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        """Keep a mail. aiosmtpd calls this."""
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        body = message.get_body().get_content().replace("\r\n", "\n").strip()
        attached = {
            part.get_filename(): part.get_payload(decode=True).decode(errors="backslashreplace")
            for part in message.iter_attachments()
        }
        mail = Mail(str(message["Subject"]), body, message["In-Reply-To"], attached)
        self.delivered += [(f"mail to {recipient}", mail) for recipient in envelope.rcpt_tos]
        return "250 OK"


@contextmanager
def provider(inbox: Sequence[EmailMessage]) -> Iterator[Provider]:
    """Run the IMAP and SMTP servers, with these messages in the inbox."""
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns of its own code at each login
    mail = Provider()
    pymap = [
        Path(sys.executable).with_name("pymap"),
        "--host",
        HOST,
        "--port",
        str(mail.imap_port),
        "--no-tls",
    ]
    pymap += [f"--no-service={service}" for service in ("admin", "managesieve", "swim")]
    pymap += ["dict", "--demo-user", ADDRESS, "--demo-password", PASSWORD]
    smtp = Controller(
        mail, HOST, mail.smtp_port, auth_require_tls=False, authenticator=lambda *_: AuthResult(success=True)
    )
    with process(pymap, stdout=DEVNULL, stderr=DEVNULL):
        wait_for_port(mail.imap_port)
        with imaplib.IMAP4(HOST, mail.imap_port) as imap:
            imap.login(ADDRESS, PASSWORD)
            imap.create("Sent")
            for message in inbox:
                imap.append("INBOX", None, None, message.as_bytes())
        smtp.start()
        try:
            yield mail
        finally:
            smtp.stop()


def received(sender: str, subject: str, body: str, message_id: str) -> EmailMessage:
    """Make a message for the inbox."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, ADDRESS, subject
    message["Date"], message["Message-ID"] = "Mon, 02 Mar 2026 09:15:00 -0500", message_id
    message.set_content(body)
    return message
