import pytest

from sayso.detect import Finding, Scanner
from tests.detect.marked import rescanned


@pytest.mark.parametrize(
    "marked",
    [
        "Write to «EMAIL|ana.silva+shop@mail.example.co.uk».",
        "'«EMAIL|o'brien@example.ie»', b'«EMAIL|bo@example.com»'",
        "mailto:«EMAIL|josé@exämple.com»?subject=Hi",
        "customer://«EMAIL|ana@example.com» and crm-users://«EMAIL|bo@example.com»/profile",
        "请联系«EMAIL|ana@example.com»谢谢",
        "+«EMAIL|ana@example.com»",
        r'"x\n«EMAIL|ana@example.com»\t«EMAIL|bo@example.com»\""',
        r'"{\"a\": \"x\\n«EMAIL|ana@example.com»\"}"',
        "https://example.com/u?to=«EMAIL|ana%40example.com»&x=1",
        "«EMAIL|ana\u200b@exam\u200dple.com»",
        "cc «CARD|4242 4242 4242 4242» 12/29",
        "«CARD|5555-5555-5555-4444» and «CARD|3782 822463 10005»",
        "«CARD|4111111111111111»",
        "Is «CARD|501864667909» still a working card?",
        "Pay «IBAN|DE89 3704 0044 0532 0130 00» BIC COBADEFF or «IBAN|gb82west12345698765432».",
        "«SSN|078-05-1120», and my SSN is «SSN|078051120»",
        "routing number «ROUTING|021000021», account number «ACCOUNT|000123456789»",
        "«NINO|AB 12 34 56 C», «PAN|ABCPE1234F», «AADHAAR|2341 2341 2346», «UPI|ana.s@okhdfcbank»",
        "The car is «VIN|1HGCM82633A004352».",
        "My passport number is «GOV_ID|X1234567».",
        "Blocked «IP|41.173.96.26», «IP|10.0.0.5»:22 and «IP|2a02:1810:4d02::7»",
        "She was born on «DOB|3 March 1985». Her maiden name is «NAME|Okafor».",
        "Thanks to «NAME|Ana Silva» <«EMAIL|ana@example.com»>",
        "Author: «NAME|ana s» <«EMAIL|ana@example.com»>",
        'Author: <git.Actor "«NAME|Ana Silva» <«EMAIL|ana@example.com»>">',
        "He has «HEALTH|asthma» and «HEALTH|high blood pressure».",
    ],
)
def test_a_value_is_told_by_its_form(marked: str) -> None:
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "marked",
    [
        "«PHONE|+44 20 7946 0958», «PHONE|+1 (415) 555-0132 ext. 12», «PHONE|+41 (0)44 668 18 00»",
        "«PHONE|+919876543210»; «PHONE|+33 6 12 34 56 78»; «PHONE|+55 11 91234-5678»",
        "Ana «PHONE|(415) 555-0132» Bo «PHONE|415.555.0133» Cy «PHONE|001-415-555-0134x99»",
        "«PHONE|415-555-0132» «PHONE|415-555-0133»",
        "«PHONE|+1 415 555 0132» 2024-01-15",
        "Try the shop («PHONE|020 7946 0958») first.",
        "Can someone ring me on «PHONE|612 345 678» or «PHONE|91 123 45 67»?",
        "My number is «PHONE|4155550132».",
        "I changed my mobile to «PHONE|0412345678» last week",
        "«PHONE|22 33 44 55» office\n«PHONE|555 0132»-Fax",
        "«PHONE|71-33-52-22» is my new number",
        "Tel. «PHONE|030/1234567»",
        "Rufen Sie mich an unter «PHONE|0171 2345678»",
    ],
)
def test_a_phone_number_is_covered_whole(marked: str) -> None:
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "marked",
    [
        "Go to «ADDRESS|1600 Pennsylvania Avenue NW, Washington, DC 20500» today.",
        "at «ADDRESS|221B Baker Street, London NW1 6XE».",
        "«ADDRESS|350 5th Ave, Suite 3400\nNew York, NY 10118»",
        "we left it at «ADDRESS|12 elm street» yesterday",
        "Büro: «ADDRESS|Hauptstraße 12, 10115 Berlin»",
        "«ADDRESS|12 rue de la Paix, 75002 Paris»; «ADDRESS|Via Roma 131»; «ADDRESS|ul. Miła 53»",
        "«ADDRESS|Kossuth Lajos utca 4» or «ADDRESS|Mannerheimintie 10» or «ADDRESS|P.O. Box 149»",
        "She lives at «ADDRESS|Vinohradská 1200».",
        "«ADDRESS|4821 Jensen Harbors Apt. 204»",
        "7,«ADDRESS|12 Elm Street»,Springfield,62704",
    ],
)
def test_street_addresses_are_found_in_prose(marked: str) -> None:
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "text",
    [
        "7c1e0a52-b3d4-4f6a-9202-5550143ab9ef",
        "commit 4242424242424242424242424242424242424242",
        "Rotate the API token; see task-0123456789abcdef0123",
        "Setup: put your API key in .env",
        "npm i react@latest lodash@4.17.21 @types/node@20.1.0-beta.rc; logo@2x.png",
        "git clone git@github.com:example/repo.git; ssh://deploy@build.example.com/repo",
        "git+https://bot@code.example.com/x mongodb+srv://app@db.example.com",
        "call took 1700000000 ns at 1700000000123, 2024-01-15 10:30:00 +0100",
        "message sent 2024-01-15, 15.01.2024, pi 3.14159265358979, 0.4242424242424242",
        "order 4111111111111111, call about ticket 555-123-4567",
        "127.0.0.1 0.0.0.0 192.0.2.7 255.255.255.0 2001:db8::1 ::1 version 10.2.33.4, 1.3.6.1.4.1",
        "bytes 01 23 45 67 89 ab, 1 000 000 000, 1990-2000",
        "@@ -1234567,7 +1234567,8 @@\n+@pytest.mark.skip\n+12345678",
        "a 3 way merge of 2 hard drive images, sent via port 8080",
        "# Free Software\n# Foundation, Inc., 51 Franklin Street, Boston",
        "Room 12, Chapter 3, Windows 11, 5 March Release Path",
        "<vg:EMAIL:0123456789AB> <vg:SECRET:0123456789AB> {{vault:phone}}",
    ],
)
def test_developer_text_is_left_alone(text: str) -> None:
    assert rescanned(text) == text


def test_an_escaped_value_is_reported_with_its_escapes_undone() -> None:
    assert Scanner().scan(r'"jos\u00e9\u0040example.com"') == [
        Finding("contact.email", 1, 27, "EMAIL", "pattern", None, "josé@example.com")
    ]


def test_a_health_word_in_prose_is_only_a_topic() -> None:
    assert Scanner().scan("on sertraline") == [Finding("inferred.health", 3, 13, "HEALTH", "lexicon")]
