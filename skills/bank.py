"""Every skill, by name."""

from skills.cohort import versus_other_cases
from skills.compare import compare
from skills.count import count
from skills.decline import decline
from skills.measure import measure
from skills.perceive import actions, anatomy, events, instruments, stage
from skills.quantify import quantify, same
from skills.rank import rank
from skills.skill import Skill
from skills.spatial import spatial
from skills.timeline import current_state, global_events, neighbour, phase_history, recent_context, summary

BANK: dict[str, Skill] = {
    skill.name: skill
    for skill in (
        *(instruments, anatomy, actions, events, stage),
        *(current_state, recent_context, global_events, phase_history),
        *(measure, quantify, same, count, compare, rank, neighbour, spatial, versus_other_cases, summary, decline),
    )
}


def reference() -> str:
    """The table in docs/skills.md."""
    rows = [
        f"| `{s.name}` | {', '.join(s.arguments.model_fields) or 'none'} | {s.description} |" for s in BANK.values()
    ]
    return "\n".join(["| Skill | Arguments | What it does |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(reference())
