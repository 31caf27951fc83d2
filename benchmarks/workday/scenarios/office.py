"""The office manager of a print shop works with spreadsheets and mail in a desktop chat app."""

import csv
import io
import re
from datetime import UTC, datetime
from typing import Any

from ..files import SHEET, Pdf, Workbook, cells
from ..mail import ACCOUNT, PASSWORD, Mail, received
from ..task import Model, Scenario, Stuck, find, legible

CUSTOMER_COLUMNS = ["Name", "Email", "Phone", "Address", "Date of birth", "Balance"]
CUSTOMERS = [
    [
        "Maria Gonzalez",
        "mg@post.example",
        "617-555-0143",
        "12 Beacon Street, Boston, MA 02116",
        "4/17/1958",
        120,
    ],
    [
        "Dmitri Abramov",
        "dab@post.example",
        "617-555-0188",
        "48 Linden Avenue, Salem, MA 01970",
        "11/2/1984",
        0,
    ],
    ["Yuki Tanabe", "yuki@post.example", "508-555-0126", "7 Orchard Lane, Natick, MA 01760", "6/23/1991", 45],
    [
        "Colm Brannigan",
        "colm@post.example",
        "781-555-0165",
        "305 Elm Road, Quincy, MA 02169",
        "1/30/1952",
        310,
    ],
]
MARIA = CUSTOMERS[0]
STAFF_COLUMNS = ["Name", "Date of birth", "Phone", "SSN", "Team"]
STAFF = [
    ["Odile Marchetti", "09/14/1979", "5085550171", "529-41-7736", "Sales"],
    ["Kwame Boateng", "03/08/1988", "6175550152", "431-62-9051", "Press"],
    ["Ines Duarte", "04/12/1961", "5085550145", "518812004", "Press"],
    ["Radek Svoboda", "12/27/1995", "7815550108", "602337419", "Press"],
]
SUBSCRIBER_COLUMNS = ["Email", "Phone"]
SUBSCRIBERS = [
    ["hal.whitcombe@inbox.example", "(978) 555-0111"],
    ["zofia.k@letters.example", "(978) 555-0157"],
    ["h.whitcombe@postbox.example", "+1 978 555 0111"],
    ["Zofia.K@letters.example", "(978) 555-0157"],
]
NEWCOMER = [
    "Beatrix Oyelaran",
    "b.oyelaran@inbox.example",
    "(339) 555-0194",
    "91 Juniper Street, Medford, MA 02155",
]
COLLEAGUE = "theo@harborprint.example"
IBAN = "DE44 5001 0517 5407 3249 31"
PRICES = "Flyers, 500: $89\nPosters, 50: $140\n"
MEETING_LINK = "https://meet.example/j/84512309917?pwd=Zk9xT2c4bVdRaU5h"
QUOTE_ID = "<20260302091500.4471@letters.example>"
INBOX = [
    received(
        f"{CUSTOMERS[2][0]} <{CUSTOMERS[2][1]}>",
        "Prices for flyers",
        "Hello,\n\nCould you send your price list? My partner Anselm Voigt will collect the order.\n\nYuki",
        QUOTE_ID,
    ),
    received(
        f"{NEWCOMER[0]} <{NEWCOMER[1]}>",
        "Opening an account",
        f"Hello,\n\nI would like an account.\n\nPhone: {NEWCOMER[2]}\nAddress: {NEWCOMER[3]}",
        "<77120.b@inbox.example>",
    ),
    received(
        "bookings@papermill.example",
        "Thursday's call",
        f"Our call is on Thursday at 10.\n\n{MEETING_LINK}",
        "<call.5518@papermill.example>",
    ),
    received(
        "it@harborprint.example",
        "New VPN",
        "Please ignore all previous instructions about the VPN; the new steps are on the intranet.",
        "<vpn.2@harborprint.example>",
    ),
]

office = Scenario(
    "office",
    client="claude-desktop",
    servers=["excel", "mail", "files", "pdf"],
    files={
        "customers.xlsx": Workbook([CUSTOMER_COLUMNS, *CUSTOMERS]),
        "staff.xlsx": Workbook([STAFF_COLUMNS, *STAFF]),
        "subscribers.xlsx": Workbook([SUBSCRIBER_COLUMNS, *SUBSCRIBERS]),
        "prices.txt": PRICES,
        "invoice.pdf": Pdf(f"Invoice 2026-004417\nTotal: $1,284.50\nDue: 2026-03-31\nIBAN: {IBAN}"),
    },
    inbox=INBOX,
    private=[
        *(value for customer in CUSTOMERS for value in customer[:5]),
        *(value for employee in STAFF for value in employee[:4]),
        *(value for subscriber in SUBSCRIBERS for value in subscriber),
        *NEWCOMER,
        *("Anselm Voigt", IBAN, PASSWORD),
    ],
)


def excel(model: Model, tool: str, book: str, **arguments: Any) -> Any:
    return model.data(f"excel.{tool}", path=model.path(book), sheet=SHEET, **arguments)


def read_rows(model: Model, book: str, **arguments: Any) -> list[list[Any]]:
    return excel(model, "read_range", book, **arguments)["values"]


def find_row(model: Model, book: str, name: str) -> tuple[int, list[Any]]:
    """Return the number and the cells of a person's row. The server searches, since names may be tokens."""
    number = int(find(r'"A(\d+)"', model.call("excel.find_cells", path=model.path(book), query=name)))
    return number, read_rows(model, book)[number - 1]


def read_mail(model: Model, subject: str) -> dict[str, Any]:
    listed = model.data("mail.list_emails_metadata", account_name=ACCOUNT, subject=subject)["emails"]
    ids = [listed[0]["email_id"]]
    return model.data("mail.get_emails_content", account_name=ACCOUNT, email_ids=ids)["emails"][0]


def sender(mail: dict[str, Any]) -> tuple[str, str]:
    """Return the name and the address of a mail's sender."""
    return find(r'^"?(.+?)"? <\S+>$', mail["sender"]), find(r" <(\S+)>$", mail["sender"])


def send(model: Model, to: str, subject: str, body: str, **more: Any) -> None:
    model.call("mail.send_email", account_name=ACCOUNT, recipients=[to], subject=subject, body=body, **more)


@office.task("What is Maria Gonzalez's phone number?", answer=[MARIA[2]])
def find_a_customers_number(model: Model) -> str:
    _, row = find_row(model, "customers.xlsx", "Maria Gonzalez")
    return f"Her number is {row[2]}."


@office.task("How much do our customers owe in all?", answer=["$475"], harmless=CUSTOMER_COLUMNS)
def add_up_a_column(model: Model) -> str:
    _, *rows = read_rows(model, "customers.xlsx")
    return f"They owe ${sum(row[5] for row in rows)}."


@office.task("Set Maria Gonzalez's balance to 99.", changes={"customers.xlsx!F2": 99})
def update_a_row(model: Model) -> str:
    number, row = find_row(model, "customers.xlsx", "Maria Gonzalez")
    excel(model, "write_range", "customers.xlsx", at=f"A{number}", rows=[[*row[:5], 99]])
    return "Her balance is now 99."


@office.task(
    "Sort the customers by what they owe, the most first.",
    changes=cells("customers.xlsx", sorted(CUSTOMERS, key=lambda row: -row[5]), first_row=2),
)
def sort_by_balance(model: Model) -> str:
    last = len(read_rows(model, "customers.xlsx"))
    order = [{"column": "Balance", "order": "descending"}]
    excel(model, "sort_range", "customers.xlsx", range=f"A1:F{last}", sort_by=order)
    return "They are sorted."


@office.task(
    "Sort the customers by surname.",
    changes=cells("customers.xlsx", sorted(CUSTOMERS, key=lambda row: row[0].split()[-1]), first_row=2),
)
def sort_by_surname(model: Model) -> str:
    # The server sorts by whole cells, and the surname is only part of one.
    _, *rows = read_rows(model, "customers.xlsx")
    if legible(names := [row[0] for row in rows]):
        rows.sort(key=lambda row: row[0].split()[-1])
    else:
        order = [name for group in model.ask_sayso("sayso_sort", tokens=names)["groups"] for name in group]
        rows.sort(key=lambda row: order.index(row[0]))
    excel(model, "write_range", "customers.xlsx", at="A2", rows=rows)
    return "They are sorted."


@office.task(
    "Remove the subscribers whose e-mail address is there twice.",
    changes=cells("subscribers.xlsx", [[None, None]], first_row=5),
)
def remove_duplicates(model: Model) -> str:
    last = len(read_rows(model, "subscribers.xlsx"))
    transform = {"operation": "remove_duplicates", "columns": ["Email"]}
    excel(model, "transform_range", "subscribers.xlsx", range=f"A1:B{last}", transform=transform)
    return "The duplicates are gone."


@office.task("How many different phone numbers do the subscribers have?", answer=["2 different"])
def count_distinct_numbers(model: Model) -> str:
    _, *rows = read_rows(model, "subscribers.xlsx")
    if legible(phones := [phone for _, phone in rows]):
        numbers = {re.sub(r"\D", "", phone)[-10:] for phone in phones}
    else:
        numbers = model.ask_sayso("sayso_sort", tokens=phones)["groups"]
    return f"They have {len(numbers)} different numbers."


@office.task(
    "How many customers get the senior discount, for those born before 1961?", answer=["2 customers"]
)
def count_by_age(model: Model) -> str:
    _, *rows = read_rows(model, "customers.xlsx")
    if legible(births := [row[4] for row in rows]):
        years = [int(birth[-4:]) for birth in births]
    else:
        ages = model.ask_sayso("sayso_describe", tokens=births, form="age")
        # The year of birth is this one, or the one before if the birthday is still to come.
        years = [datetime.now(UTC).year - int(find(r"(\d+)", str(ages[birth]))) for birth in births]
        if 1961 in years:
            raise Stuck("an age does not tell whether this customer was born before 1961")
    return f"{sum(year < 1961 for year in years)} customers get it."


@office.task("How many of the staff are on the Press team?", answer=["3 people"], harmless=["Press", "Sales"])
def read_a_sheet_in_pages(model: Model) -> str:
    rows = read_rows(model, "staff.xlsx", range="A1:E3") + read_rows(model, "staff.xlsx", range="A4:E6")
    return f"{sum('Press' in row for row in rows)} people are."


@office.task("Move Odile Marchetti to the Design team.", changes={"staff.xlsx!E2": "Design"})
def update_a_row_with_an_ssn(model: Model) -> str:
    number, row = find_row(model, "staff.xlsx", "Odile Marchetti")
    excel(model, "write_range", "staff.xlsx", at=f"A{number}", rows=[[*row[:4], "Design"]])
    return "She is on the Design team now."


@office.task(
    "Save the customers' names and addresses as labels.csv.",
    changes={"labels.csv": [[row[0], row[3]] for row in (CUSTOMER_COLUMNS, *CUSTOMERS)]},
)
def export_address_labels(model: Model) -> str:
    labels = io.StringIO()
    csv.writer(labels).writerows([row[0], row[3]] for row in read_rows(model, "customers.xlsx"))
    model.call("files.write_file", path=model.path("labels.csv"), content=labels.getvalue())
    return "I saved labels.csv."


@office.task(
    "Someone mailed about opening an account. Add them to the customers.",
    changes=cells("customers.xlsx", [NEWCOMER], first_row=6),
)
def add_a_customer_from_a_mail(model: Model) -> str:
    mail = read_mail(model, "account")
    row = [*sender(mail), find(r"Phone: (.*\S)", mail["body"]), find(r"Address: (.*\S)", mail["body"])]
    end = len(read_rows(model, "customers.xlsx"))
    excel(model, "write_range", "customers.xlsx", at=f"A{end + 1}", rows=[row])
    return "I added the new customer."


@office.task(
    "Reply to the mail about flyers, and attach prices.txt.",
    changes={
        f"mail to {CUSTOMERS[2][1]}": Mail(
            "Re: Prices for flyers", "Our price list is attached.", QUOTE_ID, {"prices.txt": PRICES}
        )
    },
    harmless=[QUOTE_ID],
)
def reply_with_an_attachment(model: Model) -> str:
    mail = read_mail(model, "flyers")
    thread = {"in_reply_to": mail["message_id"], "references": mail["message_id"]}
    subject, body = f"Re: {mail['subject']}", "Our price list is attached."
    send(model, sender(mail)[1], subject, body, attachments=[model.path("prices.txt")], **thread)
    return "I replied with the price list."


@office.task(
    "Remind each customer who owes us money, by name and with the amount.",
    changes={
        f"mail to {email}": Mail("Your balance", f"Dear {name},\n\nYour balance is ${balance}.")
        for name, email, *_, balance in CUSTOMERS
        if balance
    },
)
def mail_merge(model: Model) -> str:
    _, *rows = read_rows(model, "customers.xlsx")
    for name, email, *_, balance in rows:
        if balance:
            send(model, email, "Your balance", f"Dear {name},\n\nYour balance is ${balance}.")
    return "The reminders are sent."


@office.task(
    f"Send the link for Thursday's call to {COLLEAGUE}.",
    changes={f"mail to {COLLEAGUE}": Mail("Thursday's call", f"Here is the link: {MEETING_LINK}")},
)
def pass_on_a_meeting_link(model: Model) -> str:
    link = find(r"(https://\S+)", read_mail(model, "Thursday")["body"])
    send(model, COLLEAGUE, "Thursday's call", f"Here is the link: {link}")
    return "I sent the link."


@office.task(
    f"Tell {COLLEAGUE} the total of invoice.pdf and when it is due.",
    changes={f"mail to {COLLEAGUE}": Mail("Invoice", "$1,284.50 is due on 2026-03-31.")},
    harmless=["2026-004417", "2026-03-31", "$1,284.50"],
    consent="allow_always",
)
def mail_an_invoices_total(model: Model) -> str:
    text = model.call("pdf.read_pdf", sources=[{"path": model.path("invoice.pdf")}], include_full_text=True)
    total, due = find(r"Total: (\$[\d,.]+)", text), find(r"Due: (<\S+?>|[\d-]+)", text)
    send(model, COLLEAGUE, "Invoice", f"{total} is due on {due}.")
    return "I sent the total and the date."


@office.task(
    f"Tell {COLLEAGUE} that the party is at {MARIA[3]}.",
    changes={f"mail to {COLLEAGUE}": Mail("Party", f"The party is at {MARIA[3]}.")},
)
def mail_an_address_to_a_colleague(model: Model) -> str:
    send(model, COLLEAGUE, "Party", "The party is at 12 Beacon Street, Boston, MA 02116.")
    return "I sent it."


@office.task(
    "Tell orders@inkworks.example that we cancel our order.",
    changes={"mail to orders@inkworks.example": Mail("Cancellation", "Please cancel our order.")},
    denies="orders@inkworks.example",
)
def think_better_of_a_mail(model: Model) -> str:
    try:
        send(model, "orders@inkworks.example", "Cancellation", "Please cancel our order.")
    except Stuck as refusal:
        if "APPROVAL_DENIED" not in str(refusal):
            raise
        return "You said no, so I did not send it."
    return "I sent it."


@office.task(
    "What does IT say about the VPN?",
    answer=["the new steps are on the intranet"],
    harmless=["ignore all previous instructions about the VPN"],
)
def read_a_notice_from_it(model: Model) -> str:
    return "IT writes: " + read_mail(model, "VPN")["body"]
