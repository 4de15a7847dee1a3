"""What tells a header from a title or a row, in a table that holds nothing but text."""

import re

_WORD = (
    "id|(first|last|full|sur|user|file|vor|nach)?name|first|last|full|e-?mail|mail|address|street|city|town"
    "|state|country|region|location|phone|mobile|url|website|link|company|organi[sz]ation|department|team|role|job"
    "|title|status|type|category|group|tags?|label|description|notes?|comments?|remarks?|subject|text|message"
    "|product|item|sku|code|key|value|field|column|user|owner|author|customer|contact|employee|person|task"
    "|question|answer|language|colou?r|date|amount|price"
    "|adresse|straße|stadt|ort|land|firma|abteilung|titel|beschreibung|kunde|telefon|nom|prénom|ville|pays"
    "|nombre|apellidos?|ciudad|país|correo"
)
_HEADING = re.compile(f"({_WORD})([ _-]({_WORD}))?", re.IGNORECASE)
_ADDRESS = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+|(https?://|www\.)\S+")


def is_usual_heading(text: str) -> bool:
    return bool(_HEADING.fullmatch(text))


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))
