"""The filter language: SQL's comparisons, membership and logic, and nothing else.

>>> parse("price < 10 AND NOT 'sale' IN tags").parts[0]
Comparison(name=Name(text='price', place=1), operator='<', other=10.0)
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

MAX_LENGTH = 4_096
MAX_DEPTH = 32

_GRAMMAR = r"""
?any_of: all_of (_OR all_of)*
?all_of: factor (_AND factor)*
?factor: NOT factor                                  -> negation
    | "(" any_of ")"
    | name                                           -> flag
    | name OPERATOR (value | name)                   -> comparison
    | value OPERATOR name                            -> mirrored
    | name [NOT] _BETWEEN value _AND value           -> between
    | name [NOT] _IN "(" value ("," value)* ")"      -> one_of
    | value [NOT] _IN name                           -> member
    | name _IS [NOT] _NULL                           -> missing
name: WORD -> bare | QUOTED -> quoted
value: NUMBER -> number | TEXT -> text | TRUTH -> truth

_OR.2: /or\b/i
_AND.2: /and\b/i
NOT.2: /not\b/i
_IN.2: /in\b/i
_IS.2: /is\b/i
_NULL.2: /null\b/i
_BETWEEN.2: /between\b/i
TRUTH.2: /(true|false)\b/i
OPERATOR: /<=|>=|<>|!=|==|[<>=]/
WORD: /[^\W\d]\w*/
QUOTED: /"([^"]|"")+"/
TEXT: /'([^']|'')*'/
NUMBER: /[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?/i
%ignore /\s+/
"""
_SPELLINGS = {"<>": "!=", "==": "="}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}

Value = bool | float | str


class FilterError(ValueError):
    def __init__(self, place: int, cause: str) -> None:
        super().__init__(f"at character {place}: {cause}")


class Name(NamedTuple):
    text: str
    place: int
    """In the filter, from 1."""


class Comparison(NamedTuple):
    name: Name
    operator: str
    other: Value | Name


class Membership(NamedTuple):
    name: Name
    values: tuple[Value, ...]
    negated: bool


class Presence(NamedTuple):
    name: Name
    present: bool


class Logic(NamedTuple):
    operator: str
    parts: tuple["Condition", ...]
    depth: int


Condition: TypeAlias = Comparison | Membership | Presence | Logic


@lru_cache(maxsize=1_024)
def parse(text: str) -> Condition:
    if len(text) > MAX_LENGTH:
        raise FilterError(MAX_LENGTH + 1, f"a filter has at most {MAX_LENGTH:,} characters")
    try:
        return _parser()(text)
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise FilterError(len(text) + 1, "the condition is not finished") from None
        place = error.pos_in_stream or 0
        found = token or text[place]
        cause = "this quote is not closed" if found in ("'", '"') else f"unexpected {found[:40]!r}"
        raise FilterError(place + 1, cause) from None


@cache
def _parser() -> Callable[[str], Any]:
    return Lark(_GRAMMAR, start="any_of", parser="lalr", lexer="basic", transformer=_Build()).parse


def _logic(operator: str, *parts: Condition) -> Logic:
    deepest = max(parts, key=_depth)
    if _depth(deepest) >= MAX_DEPTH:
        while isinstance(deepest, Logic):
            deepest = max(deepest.parts, key=_depth)
        raise FilterError(deepest.name.place, f"conditions nest at most {MAX_DEPTH} deep")
    return Logic(operator, parts, _depth(deepest) + 1)


def _depth(condition: Condition) -> int:
    return condition.depth if isinstance(condition, Logic) else 0


@v_args(inline=True)
class _Build(Transformer):
    def any_of(self, *parts: Condition) -> Condition:
        return _logic("OR", *parts)

    def all_of(self, *parts: Condition) -> Condition:
        return _logic("AND", *parts)

    def negation(self, _: Token, part: Condition) -> Condition:
        return _logic("NOT", part)

    def flag(self, name: Name) -> Condition:
        return Comparison(name, "=", True)

    def comparison(self, name: Name, operator: str, other: Value | Name) -> Condition:
        return Comparison(name, _SPELLINGS.get(operator, str(operator)), other)

    def mirrored(self, value: Value, operator: str, name: Name) -> Condition:
        return self.comparison(name, _MIRRORED.get(operator, operator), value)

    def between(self, name: Name, negated: Token | None, low: Value, high: Value) -> Condition:
        if negated:
            return _logic("OR", Comparison(name, "<", low), Comparison(name, ">", high))
        return _logic("AND", Comparison(name, ">=", low), Comparison(name, "<=", high))

    def one_of(self, name: Name, negated: Token | None, *values: Value) -> Condition:
        return Membership(name, values, bool(negated))

    def member(self, value: Value, negated: Token | None, name: Name) -> Condition:
        return Membership(name, (value,), bool(negated))

    def missing(self, name: Name, negated: Token | None) -> Condition:
        return Presence(name, bool(negated))

    def bare(self, token: Token) -> Name:
        return Name(str(token), (token.start_pos or 0) + 1)

    def quoted(self, token: Token) -> Name:
        return self.bare(token)._replace(text=token[1:-1].replace('""', '"'))

    def number(self, token: Token) -> float:
        return float(token)

    def text(self, token: Token) -> str:
        return token[1:-1].replace("''", "'")

    def truth(self, token: Token) -> bool:
        return token.lower() == "true"
