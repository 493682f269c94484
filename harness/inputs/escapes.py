"""Keeps text as text in a spreadsheet. Each escape is undone exactly when the file is read."""

import re

# A spreadsheet takes these for the start of a formula, also after spaces. An apostrophe in front
# stops it, so text that already starts that way gets one more.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_STRUCTURE = re.compile(r"'+[\[{].*[\]}]", re.DOTALL)
_ESCAPED = re.compile(rf"{_FORMULA.pattern}|{_STRUCTURE.pattern}\Z", re.DOTALL)
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_XML_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")


def escape_csv(text: str, looks_structured: bool = False) -> str:
    is_risky = looks_structured or (not text[:1].isalnum() and _ESCAPED.match(text))
    return f"'{text}" if is_risky else text


def unescape_csv(text: str) -> str:
    return text[1:] if text.startswith("'") and _ESCAPED.match(text) else text


def escape_xlsx(text: str, looks_structured: bool = False) -> str:
    """The workbook format's own escape, which Excel shows as the character itself."""
    escaped = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    return f"_x{ord(text[0]):04X}_{escaped[1:]}" if looks_structured else escaped


def unescape_xlsx(text: str) -> str:
    return _XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
