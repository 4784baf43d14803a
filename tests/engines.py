"""A stand-in for the language model."""

from agent.engines.base import Candidate, Readiness, Reply


class ScriptedEngine:
    """Answers each question with a fixed query, such as {"How long was the hook used?": "duration(hook)"}.

    A dictionary of queries and probabilities gives rival readings.
    """

    name = "scripted"
    readiness = Readiness()

    def __init__(self, script, likelihoods=None):
        self.script, self.likelihoods = script, likelihoods or {}
        self.requests = []

    def prepare(self):
        pass

    def read_back(self, request, queries):
        return [self.likelihoods.get(query, 0) for query in queries]

    def reply(self, request):
        self.requests.append(request)
        queries = self.script.get(request.question, 'unavailable("that")')
        queries = {queries: 1} if isinstance(queries, str) else queries
        return Reply([Candidate(*entry) for entry in queries.items()], prompt=request.question, raw="\n".join(queries))
