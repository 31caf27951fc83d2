"""Sends one mail over the owner's SMTP server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage

from sayso.errors import SaysoError
from sayso.policy.settings import Smtp

_TIMEOUT_SECONDS = 30
# Left to itself, smtplib looks up this machine's name, and gives it away.
_OUR_NAME = "[127.0.0.1]"


def send(settings: Smtp, login: tuple[str, str] | None, mail: EmailMessage) -> None:
    """Send a mail. An error gives only the server's code, since its words may quote a password."""
    try:
        with closing(_connect(settings)) as server:
            if settings.protection == "starttls":
                server.starttls(context=ssl.create_default_context())
            if login:
                server.login(*login)
            server.send_message(mail)
            with suppress(OSError):  # the mail has been taken
                server.quit()
    except (OSError, UnicodeError) as error:
        raise SaysoError(
            f"The letter was not sent: {settings.host}:{settings.port} {_cause(error)}. It is still a draft. "
            "Check `smtp:` in the policy, then use `sayso deletions send`."
        ) from None


def _connect(settings: Smtp) -> smtplib.SMTP:
    where = (settings.host, settings.port, _OUR_NAME)
    if settings.protection == "tls":
        return smtplib.SMTP_SSL(*where, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context())
    return smtplib.SMTP(*where, timeout=_TIMEOUT_SECONDS)


def _cause(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return "refused the login"
        case smtplib.SMTPRecipientsRefused():
            return "refused the letter's address"
        case smtplib.SMTPResponseException():
            return f"answered with code {error.smtp_code}"
        case smtplib.SMTPNotSupportedError():
            return "does not offer the encryption or login that the policy asks for"
        case ssl.SSLError():
            return "failed the TLS handshake, or has a certificate that is not trusted"
        case UnicodeError():
            return "needs a host name and login in ASCII"
    return "could not be reached, or hung up"
