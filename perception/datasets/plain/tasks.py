"""Tasks, as people head them."""

import re

from perception.datasets.sample import STEP
from perception.evidence import DETECTION, EVENT, PHASE, TRIPLET
from perception.vocabulary import canonical

EXCLUSIVE_TASKS = (PHASE, STEP)
"""Tasks with one label at a time, so that naming one rules out the others."""
KNOWN_TASKS = (*EXCLUSIVE_TASKS, DETECTION, EVENT, TRIPLET)
_NAMES = {
    **{task: task for task in KNOWN_TASKS},
    **dict.fromkeys(("fase", "phasen"), PHASE),
    **dict.fromkeys(("schritt", "étape", "paso"), STEP),
    **dict.fromkeys(("tool", "instrument", "instrumente", "instrumento"), DETECTION),
    **dict.fromkeys(("key_event", "ereignis", "événement", "evento"), EVENT),
}


def task_name(text: str) -> str:
    """`Phases` and `Surgical phase` are `phase`, and `Tools` is `detection`. Any other name is a task of its own."""
    name = canonical(text)
    bare = re.sub(r"^(surgical|operative|op)_|_(name|labels?|used)$", "", name)
    return _NAMES.get(bare) or _NAMES.get(bare.removesuffix("s"), name)
