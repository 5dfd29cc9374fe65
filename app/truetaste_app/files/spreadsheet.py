"""Text that stays text in a spreadsheet, and comes back unchanged.

An apostrophe goes before a cell that would run as a formula, or be lost as blank or padding.
Other apostrophes, as in "'Til There Was You", mean themselves.
"""

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def protect(text: str) -> str:
    return f"'{text}" if _needs_protection(text) else text


def recover(cell: str) -> str | None:
    """The text meant by a cell; None if it is blank."""
    if cell[:1] == "'" and _needs_protection(cell):
        return cell[1:]
    return cell.strip() or None


def _needs_protection(text: str) -> bool:
    bare = text.lstrip("'")
    return not bare or bare.startswith(_FORMULA_STARTS) or bare != bare.strip()
