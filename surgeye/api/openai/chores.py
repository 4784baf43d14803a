"""What a chat client asks a model on its own account, such as a title for the chat. None of it is about the case.

Open WebUI sends these like any other request, so they are known by the frame of their prompts.
"""

import json
import re

_EMPTY: dict[str, object] = {"tags": [], "follow_ups": [], "queries": [], "text": "", "prompt": ""}
_FIELD = re.compile(rf'\{{\s*"(title|{"|".join(_EMPTY)})"\s*:')


def chore_reply(system: str, prompt: str, case_name: str) -> str | None:
    """The case's name as a title, and an empty result for the rest. None for a question."""
    if system.startswith("Available Tools:") and prompt.startswith(("History:", "Query:")):
        return json.dumps({"tool_calls": []})
    if prompt.startswith("Your task is to reflect the speaker's likely facial expression"):
        return ""
    task, _, history = prompt.partition("<chat_history>")
    if "</chat_history>" not in history:
        return None
    if field := _FIELD.search(task):
        return json.dumps({field[1]: _EMPTY.get(field[1], case_name)}, ensure_ascii=False)
    return case_name if "title" in task.lower() else ""
