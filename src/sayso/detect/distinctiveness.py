"""Judges whether a private value could also be ordinary text, by word frequency and how generated it is."""

import gzip
import re
from bisect import bisect_left
from enum import IntEnum
from functools import cache, lru_cache
from importlib.resources import files
from math import log2

from sayso.detect.people import is_clearly_name, is_known_name
from sayso.detect.text import fold, is_ordinary, table


class Reach(IntEnum):
    """Where else a found value's text is taken to be that value."""

    NOWHERE = 0
    """It is an ordinary word or number: `postgres`, the surname London, the account 100000."""
    RECORD = 1
    """It says something only about a known person: a first name, a birth date or a diagnosis."""
    EVERYWHERE = 2
    """It is distinctive."""


_CREDENTIAL, _NAME = "secret.credential", "identity.name"
_LONGEST = 200
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+|[^\w\s]|_")
_JOINERS = frozenset("_-./:,;='’\"&()<>[]{}")
_SEQUENCES = "01234567890 9876543210 abcdefghijklmnopqrstuvwxyz qwertyuiop asdfghjkl zxcvbnm"
_WORDS_AND_NUMBER = re.compile(r"(?!.*[_-](?:19|20)\d\d$)[A-Za-z_-]{6,40}\d{2,8}")
_DATE_OR_HOST = re.compile(r"^(?:19|20)\d\d\D?[01]\d\D?[0-3]\d$|^\d\d?\D\d\d?\D(?:19|20)\d\d$|:|\.\d+\.\d+\.")
_FILE_NAME = re.compile(r"[a-z\d_./-]+\.[a-z]{1,4}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_ROUND_DATE = re.compile(r"(?<!\d)(?:0?1\D{1,4}(?:0?1|jan)|jan\w* 0?1|12\D31|31\D{1,4}(?:12|dec))(?!\d)")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{4}|[aeiou]{4}|q[^u]|[jvwxz][^aeiouyhlrsn]|^[^aeiouy]*$")
# Zipf frequencies: a word of 7 is one in a hundred, and a word of 3 is one in a million.
_GRAMMAR, _FREQUENT, _COMMON = 7, 5, 3
# How many bits a guess must take before the text is unlikely to come up by chance.
_STRONG_BITS, _GENERATED_BITS, _CHOSEN_BITS, _PHRASE_BITS = 26, 32, 36, 44


@lru_cache(maxsize=1 << 16)
def reach_of(value: str, data_type: str) -> Reach:
    """Judge a value that was read in a source of the owner's."""
    text = value.strip()
    if len(text) > _LONGEST or (data_type == "contact.email" and "@" in text):
        return Reach.EVERYWHERE
    if "health" in data_type.split("."):
        return Reach.RECORD
    if data_type == "identity.dob":
        return Reach.NOWHERE if _ROUND_DATE.search(text.lower()) else Reach.RECORD
    if data_type == _NAME:
        return _reach_of_name(text)
    if not any(map(str.isalpha, text)):
        return _reach_of_number(text, data_type)
    if len(text) <= 3 or (_FILE_NAME.fullmatch(text) and is_wordy(text)):
        return Reach.NOWHERE
    if is_wordy(text, or_speakable=data_type == _CREDENTIAL) and not _has_more_than_words(text):
        return Reach.EVERYWHERE if data_type == _CREDENTIAL and _is_passphrase(text) else Reach.NOWHERE
    if data_type == _CREDENTIAL and " " in text and is_wordy(text) and _has_grammar(text):
        return Reach.NOWHERE
    return Reach.EVERYWHERE if is_strong(text) or _is_word_with_number(text) else Reach.NOWHERE


def is_strong(value: str) -> bool:
    """Whether a value is too hard to guess to be a name in a program by chance."""
    is_identifier = value.isidentifier() and not _has_more_than_words(value) and is_wordy(value)
    return not is_identifier and _bits(value[:_LONGEST]) >= _STRONG_BITS


def is_unmistakable(value: str, data_type: str) -> bool:
    """Whether a value is no word or phrase, even if a stranger chose it to pass for a private one."""
    words = fold(value).split()
    if data_type == _NAME and len(words) > 1:
        if words[0] in table("samples")["place_words"].split():
            return False
        is_rare = not any(map(is_ordinary, words)) and min(map(frequency, words)) < _COMMON
        return is_rare or (is_clearly_name(value) and not all(map(is_ordinary, words)))
    if data_type == _NAME:
        return value.istitle() and not any(map(frequency, words))
    if not any(map(str.isalpha, value)):
        is_plain_number = data_type in (_CREDENTIAL, "identity.dob") or _DATE_OR_HOST.search(value)
        return sum(map(str.isdigit, value)) >= 8 and not is_plain_number
    if data_type == _CREDENTIAL and _WORDS_AND_NUMBER.fullmatch(value) and _bits(value) >= _CHOSEN_BITS:
        return True
    return (data_type == "contact.email" and "@" in value) or is_generated(value)


def is_generated(value: str) -> bool:
    """Whether a value holds a run of characters that a machine, or a person making up a password, chose."""
    for run in re.findall(r"[!-,0-9;-~]+", value[:_LONGEST].replace("_", " ")):
        is_mixed = any(map(str.isalpha, run)) and any(map(str.isdigit, run))
        is_odd = is_mixed and re.search(r"[!#$%&*+?@^~]", run)
        if (is_odd or not is_wordy(run, or_speakable=True)) and _bits(run) >= _GENERATED_BITS:
            return True
    return len(value) > _LONGEST and not is_wordy(value[:_LONGEST])


def is_everyday(value: str) -> bool:
    """Whether a value is so short or common that masking it everywhere would wreck ordinary text."""
    return (
        reach_of(value, _NAME if value.istitle() and not _has_more_than_words(value) else _CREDENTIAL)
        is not Reach.EVERYWHERE
    )


def is_wordy(text: str, *, or_speakable: bool = False) -> bool:
    """Whether all of a text's letters make words, or with `or_speakable`, what could be a product's name."""
    runs = [fold(piece) for piece in _pieces(text) if piece.isalpha()]
    if len(runs) > 2 and sum(map(len, runs)) < 3 * len(runs) and " " not in text:
        return False  # any two letters are a word in some language
    return all(len(run) < 3 or words_in(run) or (or_speakable and _is_speakable(run)) for run in runs)


def _reach_of_name(text: str) -> Reach:
    words = fold(text).split()
    if " " not in text and re.search(r"\w[._/]\w", text) and is_wordy(text):
        return Reach.NOWHERE  # a file or a module
    if len(words) > 1:
        is_phrase = all(map(is_ordinary, words)) or (text.islower() and not is_clearly_name(text.title()))
        is_plain = is_phrase and not is_clearly_name(text) and all(map(frequency, words))
        return Reach.NOWHERE if is_plain else Reach.EVERYWHERE
    word = "".join(words)
    if len(word) < 2 or is_ordinary(word):
        return Reach.NOWHERE
    if is_known_name(word):
        return Reach.RECORD
    if frequency(word) >= _FREQUENT:
        return Reach.NOWHERE
    is_short = len(word) <= (3 if word.isascii() else 2)
    # In lower case it is a login, which names files and variables too.
    return Reach.RECORD if is_short or text.islower() or frequency(word) >= _COMMON else Reach.EVERYWHERE


def _reach_of_number(text: str, data_type: str) -> Reach:
    digits = "".join(filter(str.isdigit, text))
    if not digits:
        return Reach.EVERYWHERE if len(set(text)) >= 6 else Reach.NOWHERE
    if len(digits) >= 9 and (digits != text or data_type == "financial.card"):
        return Reach.EVERYWHERE  # laid out as a phone, an ID or a card
    if len(digits) <= 3 or _digit_bits(digits) < 10:
        return Reach.NOWHERE
    return Reach.EVERYWHERE if len(digits) >= 6 else Reach.RECORD


def _has_more_than_words(text: str) -> bool:
    return any(not piece.isalpha() and piece not in _JOINERS for piece in _pieces(text.rstrip("!?")))


def _is_word_with_number(text: str) -> bool:
    """Whether it is a weak password such as `hunter2`, unlike `python3`, `test123` or `release-2024`."""
    match = re.fullmatch(r"([^\W\d]{3,})(\d+|\W\d{3}|[!#$*@]\d*)[!#$*@]?", text)
    if match is None or len(text) < 6 or frequency(fold(text)):
        return False
    return not stock_words().issuperset(words_in(fold(match[1])) or [""])


def _has_grammar(text: str) -> bool:
    return any(frequency(word) >= _GRAMMAR for word in fold(text).split())


def _is_passphrase(text: str) -> bool:
    """Whether words are too unlikely together to be a sentence or an identifier."""
    words = [word for piece in _pieces(text) if piece.isalpha() for word in words_in(fold(piece)) or [piece]]
    if "." in text or "/" in text or not stock_words().isdisjoint(words) or _has_grammar(text):
        return False
    least = 3 if " " in text or "-" in text else 4  # identifiers join their words in other ways
    return len(words) >= least and _bits(text) >= _PHRASE_BITS


def _is_speakable(run: str) -> bool:
    return not run.isascii() or (len(run) <= 12 and not _UNSPEAKABLE.search(run))


def _pieces(text: str) -> list[str]:
    """Split a text into words, numbers and symbols. A listed word stays whole, whatever its capitals."""
    runs = re.split(r"([A-Za-z]{4,})", text)
    return [
        piece
        for run in runs
        for piece in ([run] if run[3:].isalpha() and frequency(run.lower()) else _PIECES.findall(run))
    ]


def _bits(text: str) -> float:
    """Estimate how many bits it takes to guess a text, piece by piece."""
    total = 0.0
    for piece in _pieces(text):
        if piece.isdigit():
            total += _digit_bits(piece)
        elif piece.isalpha():
            words = words_in(fold(piece))
            as_words = sum((9 - frequency(word)) * log2(10) for word in words) if words else float("inf")
            total += min(as_words, len(piece) * log2(26))
        elif piece not in _JOINERS:
            total += 7
    return total


def _digit_bits(digits: str) -> float:
    if len(digits) > 2 and digits in _SEQUENCES:
        return 3
    if _YEAR.fullmatch(digits):
        return 7
    kept = digits.strip("0")
    return (len(kept) if len(set(kept)) > 1 else 1) * log2(10)


@lru_cache(maxsize=4096)
def words_in(run: str) -> tuple[str, ...]:
    """Split a run of folded letters into the words that it joins, as `changeme`. Empty if there are none."""
    if frequency(run) or len(set(run)) == 1 or (len(run) > 2 and run in _SEQUENCES):
        return (run,)
    for end in range(min(len(run), 14) - 2, 1, -1) if len(run) <= 30 else ():
        head, tail = run[:end], run[end:]
        if _is_part(head) and (rest := (tail,) if _is_part(tail) else words_in(tail) if tail[3:] else ()):
            return (head, *rest)
    return ()


def _is_part(word: str) -> bool:
    # The list has too many short words for one of them to be telling.
    return is_ordinary(word) or word in stock_words() or (len(word) > 3 and frequency(word) > _COMMON)


@cache
def stock_words() -> frozenset[str]:
    """The words from which people build a value that only stands in for a real one."""
    return frozenset(table("samples")["words"].split())


@lru_cache(maxsize=16384)
def frequency(word: str) -> int:
    """Return a folded word's highest Zipf frequency in any listed language, or 0 if it is rare in all."""
    lines, wanted = _frequencies(), word.encode(errors="replace") + b" "

    def line_at(offset: int) -> bytes:
        return lines[lines.rfind(b"\n", 0, offset) + 1 : lines.find(b"\n", offset)]

    # Searching the bytes in place takes a tenth of the memory and start-up time of a dictionary.
    line = line_at(bisect_left(range(len(lines) - 1), wanted, key=line_at))
    return int(line[-1:]) if line.startswith(wanted) else 0


@cache
def _frequencies() -> bytes:
    lines = gzip.decompress(files(__package__).joinpath("data/word_frequencies.txt.gz").read_bytes())
    return lines[lines.index(b"\n", lines.rindex(b"\n#", 0, 2000) + 1) + 1 :]
