import pytest

from tests.detect.marked import rescanned


@pytest.mark.parametrize(
    "marked",
    [
        "Is #«CARD|501864667909» still active?",
        "«CARD|501864667909» was stolen",
        "ID: «SSN|078-05-1120», order id 078-05-1121",
        "You can get hold of her on «PHONE|070 012 005».",
        "Stop messaging «PHONE|3733633699» please",
        "Please send the code to «PHONE|07 39 64 25»",
        "«PHONE|02 2134 430» is my cell",
        "Mon numéro est le «PHONE|92 64 66 32».",
        "Sales\nM: «PHONE|90309961»\nT «PHONE|988 41 989»",
        "Try «PHONE|(351) 960 198 886» or the shop, «PHONE|(0191)4960234»",
        "«ADDRESS|Kozácká 20\n654 40 Uherský Ostroh»\n«PHONE|972 26 730»",
        "«ADDRESS|Flat 96 30 Jason Villas»",
        "«ADDRESS|61 Hayes Slope\nLakeside, VIC, 2641»",
        "It went to «ADDRESS|245 Patrick Walks» by mistake",
        "She grew up at «ADDRESS|Pšatnik 3».",
        "Enter on «ADDRESS|Dalmatinova 68 St». first",
        "> «ADDRESS|4923 Parmova 109\n> Suite 380»",
        "«ADDRESS|Callejón Sotelo 193», «ADDRESS|Industritorget 50» or «ADDRESS|pl. Rejtana 9»",
        "Dear «NAME|Fabia Tamborini»,\n\nSee you.\n\nKind regards,\n«NAME|Ana Silva»\nSales",
    ],
)
def test_the_words_and_lines_around_a_value_tell_it(marked: str) -> None:
    assert rescanned(marked) == marked


@pytest.mark.parametrize(
    "text",
    [
        "Connect it to 2 Serial Ports",
        "Kowalski et al. Zeitschrift 12",
        "Dear Customer,\n\nThanks,\nThe Support Team",
        "Fedora 30, 2019 Edition",
    ],
)
def test_look_alikes_in_prose_are_left_alone(text: str) -> None:
    assert rescanned(text) == text
