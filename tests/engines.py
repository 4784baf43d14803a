"""A stand-in for the language model."""

from agent import notation
from agent.engines.base import Reply


class ScriptedEngine:
    """Answers each question with a fixed plan, such as {"How long was the hook used?": 'duration("hook")'}.

    A list of plans gives one for each attempt. As with the real model, plans quote the question's own words.
    """

    name = "scripted"
    plans = True

    def __init__(self, script):
        self.script = script
        self.requests = []

    def warm_up(self):
        pass

    def reply(self, request):
        self.requests.append(request)
        plans = self.script.get(request.reading.question, "not_in_video()")
        plans = [plans] if isinstance(plans, str) else plans
        plan = plans[min(len(request.exchanges), len(plans) - 1)]
        return Reply(notation.parse(f"plan: {plan}"), prompt=request.reading.question, raw=plan)
