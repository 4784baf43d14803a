"""Saying no."""

from typing import Literal

from skills.observation import Observation, UnavailableError
from skills.skill import Gives, skill
from skills.view import CaseView

_REASONS = {
    "clinical_advice": "I cannot give clinical advice or judge the quality or safety of an operation. SurgEye is for "
    "research and review, and reports only what was seen and when.",
    "not_in_video": "The evidence does not hold that. It records only which of a fixed list of labels were seen in "
    "the footage, where and when.",
}


@skill(Gives.REFUSAL)
def decline(view: CaseView, what: Literal["clinical_advice", "not_in_video"]) -> Observation:
    """Decline a request for `clinical_advice` or a judgement, or about something `not_in_video`, such as the patient,
    the team or the reasons for an action.
    """
    raise UnavailableError(_REASONS[what])
