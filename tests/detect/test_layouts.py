import pytest

from sayso.detect import Scanner
from sayso.terms import SavedItem
from tests.detect.marked import rescanned


@pytest.mark.parametrize(
    "marked",
    [
        "id,name,dob\r1,«NAME|Kent Simonsen»,«DOB|13.12.1991»\r",
        "Nimi;Syntymäaika;Puhelin\n«NAME|Lázaro Caro»;«DOB|1926-11-17»;«PHONE|66333735»\n",
        "id,address\n1,«ADDRESS|Mezőkereszti dűlő 250.»\n",
        "           name         dob\n0  «NAME|Kent Simonsen»  «DOB|13.12.1991»\n",
        "-[ RECORD 1 ]---\nname | «NAME|Kent Simonsen»\ndob  | «DOB|1945-05-29»\n",
        "<table><tr><th>Item</th><th>Surname</th></tr><tr><td>Tea</td><td><b>«NAME|Caro»</b></td></tr></table>",
        "<tr><th>Born</th><td>«DOB|1945-05-29»</td></tr><tr><th>Plan</th><td>Gold</td></tr>",
        "INSERT [dbo].[Customer] ([Id], [FullName]) VALUES (1, N'«NAME|Curt Bertelsen»')",
        "{'dob': datetime.date(«DOB|1984, 3, 2»)}",
        "[('id', 'dob'), (1, datetime.date(«DOB|1984, 3, 2»))]",
        "[(1, '«NAME|Erina Bachinger»', '«EMAIL|ebachinger@example.com»')]",
        "BEGIN:VCARD\r\nN:«NAME|Magyar»;«NAME|Éric»;;;\r\nitem1.ADR;HOME:;;«ADDRESS|Lennau 8»;Graz;;;\r\n"
        "BDAY:«DOB|19620519»\r\nEND:VCARD",
        "«CARD|4539 1488 0343 6467» «PHONE|415-555-2671»",
        "«PHONE|415-555-2671» «CARD|4539 1488 0343 6467» «CARD|5500 0055 5555 5559»",
        "https://clinic.example/patients?id=«SSN|536-22-8710»",
        "dn: uid=bg,dc=example\ncn: «NAME|Brenda Gill»\nsn: «NAME|Gill»\n",
    ],
)
def test_a_record_is_read_in_its_own_layout(marked: str) -> None:
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "template",
    [
        '<property name="password">%s</property>',
        "<key>Password</key>\n<string>%s</string>",
        "<name>db.password</name><value>%s</value>",
        'ds.setPassword("%s"); getPassword("prompt");',
        '#define WIFI_PASSWORD "%s"',
        'char password[] = "%s";',
        'get(url, auth=("admin", "%s"))',
        'smtp.login(user, "%s")',
        '["app", "--password", "%s", "--token", "--verbose"]',
        "redis-server --requirepass %s",
        "port 6379\nrequirepass %s\n",
        "db.example:5432:shop:jo:%s\n",
    ],
)
def test_a_password_is_found_where_programs_take_it(template: str) -> None:
    marked = template % "«SECRET|plumTree91»"
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "marked",
    [
        "«NAME|Zo&euml; Quenneville» or «NAME|Zo%25C3%25AB%2520Quenneville»",
        f"«NAME|{'Zoë Quenneville'.encode().hex(' ')}»",
        r"b'«NAME|Zo\xc3\xab Quenneville»'",
        "«DOB|14. März 1990», «DOB|14 de marzo de 1990», «DOB|1990年3月14日»",
    ],
)
def test_a_saved_item_is_found_in_other_escapes_and_languages(marked: str) -> None:
    saved = [
        SavedItem("me", "identity.name", "Zoë Quenneville"),
        SavedItem("born", "identity.dob", "1990-03-14"),
    ]
    assert rescanned(marked, Scanner(saved)) == marked
