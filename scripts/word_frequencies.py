"""Writes src/sayso/detect/data/word_frequencies.txt.gz. Needs Debian and `pip install wordfreq==3.1.1`."""

import gzip
import re
import subprocess
from collections import Counter
from pathlib import Path

import wordfreq

from sayso.detect.text import fold

TARGET = Path(__file__).parents[1] / "src/sayso/detect/data/word_frequencies.txt.gz"
LANGUAGES = "ar bg ca cs da de el es fi fr he hu id it nb nl pl pt ro ru sh sk sv tr uk vi"
LEAST = {"en": 2.3} | dict.fromkeys(LANGUAGES.split(), 3.6)
CREDIT = """\
# Words, each with its highest Zipf frequency in 27 languages, rounded. Sorted by their UTF-8 bytes.
# Derived from wordfreq 3.1.1 by Robyn Speer, and like its data under CC BY-SA 4.0. That data comes from
# Wikipedia, OpenSubtitles, the SUBTLEX lists of Marc Brysbaert et al. (which are freely available),
# Google Books Ngrams, the Leeds Internet Corpus, ParaCrawl, OSCAR, Reddit and Twitter.
# The words of software are those that recur in the names and summaries of Debian 12's packages.
"""


def main():
    zipf = {}
    for language, least in LEAST.items():
        for written, share in wordfreq.get_frequency_dict(language).items():
            if (frequency := wordfreq.freq_to_zipf(share)) >= least and (word := fold(written)).isalpha():
                zipf[word] = max(zipf.get(word, 0), round(frequency))
    index = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, text=True, check=True).stdout
    summaries = re.findall(r"^Package: (.*)\n(?:.+\n)*?Description: (.*)", index, re.M)
    lines = (" ".join(summary).lower() for summary in summaries)
    packages = Counter(
        w for line in lines for w in {*re.findall("[a-z]+", line), *re.findall(r"[a-z]+\d+", line)}
    )
    for word, count in packages.items():
        if count >= 3:
            zipf[word] = max(zipf.get(word, 0), 3 if count < 30 else 4)
    entries = sorted(f"{word} {frequency}\n".encode() for word, frequency in zipf.items())
    TARGET.write_bytes(gzip.compress(CREDIT.encode() + b"".join(entries), mtime=0))


if __name__ == "__main__":
    main()
