"""Turns one English sentence into one rule, and any rule into one English sentence. No model is used.

A sentence is cut into *words*, and the vocabulary groups them into *phrases*, each of one kind.
*Riders* (a purpose, a duration, a form, an exception, "only", "ask me first") may stand almost
anywhere, and are lifted out. What is left, the *core*, must fit a *frame*. A word that finds no
place at any of these steps refuses the sentence.
"""

from sayso.policy.sentences.compiler import compile_sentence
from sayso.policy.sentences.wording import as_written, in_words

__all__ = ["as_written", "compile_sentence", "in_words"]
