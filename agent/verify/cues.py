"""The words that tell a start from an end, and a first time from a last."""

import re

FIRST = r"first|earliest|initial"
LAST = r"last|final|latest"
START = r"start|beg[iau]n|onset|introduc|kick|enter|entr|commenc|debut|arriv|c[ao]mes? (?:in|back)|return|reappear"
END = (
    r"end(?:s|ed|ing)?\b|finish|wrap|complet|conclu|stop|done|leav|left|exit|withdr|remov|away|disappear|vanish"
    r"|taken? out|go(?:es|ne)? out|went out|ceas|retire|depart|for good|until when|through with"
    r"|(?<!take )(?<!took )(?<!switch )over(?=[?,.]|$)"
)


def cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.IGNORECASE)
