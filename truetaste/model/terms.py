"""The terms of an item: its tags, and the words of its title and description, in any script."""

import html
import unicodedata
import zlib
from itertools import islice, pairwise

import regex

from truetaste.feedback import ItemFacts

TITLE_WEIGHT = 0.5
"""What a word of the title counts for, against a tag."""
DESCRIPTION_WORDS = 100
"""How many of a description's different words are read. Small print comes last."""
DESCRIPTION_WORTH = 8
"""A longer description weighs, in all, what a title of so many words would."""

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Line_Break=Complex_Context}"
_WORD = regex.compile(rf"([[{_UNSPACED}]&&\w]+)|([\w--[{_UNSPACED}]]+)", regex.VERSION1)
_LETTER = regex.compile(r"\X")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_DECADE = regex.compile(r"\b(?:19|20)\d(?=\d\b)")
_MARKUP = regex.compile(r"</?[a-zA-Z][^<>]*>")


def terms_of(item: ItemFacts) -> dict[int, float]:
    """Each term's weight, by its hash: positive for a tag, negative for a word."""
    weights: dict[str, float] = {}
    if item.description:
        text = html.unescape(_MARKUP.sub(" ", item.description))
        opening = list(islice(dict.fromkeys(words(text)), DESCRIPTION_WORDS))
        share = DESCRIPTION_WORTH / max(len(opening), DESCRIPTION_WORTH)
        weights = dict.fromkeys(opening, TITLE_WEIGHT * share**0.5)
    if item.title:
        weights |= dict.fromkeys(words(item.title) + _DECADE.findall(item.title), TITLE_WEIGHT)
    terms = {~zlib.crc32(word.encode()): weight for word, weight in weights.items()}
    terms |= {zlib.crc32(tag.casefold().encode()): 1.0 for tag in item.tags}
    return dict(sorted(terms.items()))


def words(text: str) -> list[str]:
    """Where a script has no spaces, each pair of letters is a word, and so is each ideograph.

    >>> words("Sencha 绿茶礼盒")
    ['sencha', '绿茶', '茶礼', '礼盒', '绿', '茶', '礼', '盒']
    """
    found = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(word)
        else:
            pairs = map("".join, pairwise(_LETTER.findall(unspaced)))
            found += [*pairs, *_IDEOGRAPH.findall(unspaced)] or [unspaced]
    return found
