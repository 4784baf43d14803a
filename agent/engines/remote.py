"""Any OpenAI-compatible chat server. The target is vLLM with Qwen3-30B-A3B-Instruct-2507."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from agent.engines.base import Call, Reply, Request, Usage
from agent.engines.messages import Message, messages
from perception.errors import BackendError
from skills.bank import BANK
from skills.query import Query

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_UNPARSED_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_TOO_LONG = re.compile(r"context (?:length|size|window)", re.IGNORECASE)


class RemoteEngine:
    plans = False

    def __init__(self, url: str, model: str | None = None, api_key: str | None = None, timeout: float = 60) -> None:
        self._model = model
        # An explicit key keeps the client from sending one that it finds in the environment.
        self._client = openai.OpenAI(
            base_url=url, api_key=api_key or "none", timeout=openai.Timeout(timeout, connect=5), max_retries=2
        )
        self._address = str(self._client.base_url.copy_with(userinfo=b"", query=None))

    @cached_property
    def name(self) -> str:
        """The configured model, or else the first that the server offers."""
        if self._model:
            return self._model
        with self._errors():
            return self._client.models.list().data[0].id

    def reply(self, request: Request) -> Reply:
        offer: dict[str, Any] = {} if request.final else {"tools": _tools()}
        with self._errors():
            try:
                return self._reply(messages(request), offer)
            except openai.BadRequestError as error:
                if not _TOO_LONG.search(error.message):
                    raise
                return self._reply(messages(request, brief=True), offer)

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        with self._errors():
            return self._reply([{"role": "user", "content": prompt}], {"response_format": form})

    def _reply(self, sent: list[Message], offer: dict[str, Any]) -> Reply:
        completion: ChatCompletion = self._client.chat.completions.create(
            model=self.name,
            messages=sent,  # type: ignore[arg-type]
            temperature=0.7,  # Qwen's advice: greedy decoding makes it repeat itself.
            top_p=0.8,
            seed=0,
            max_tokens=1536,
            **offer,
        )
        choice = completion.choices[0]
        content = _THINKING.sub("", choice.message.content or "").strip()
        asked = [call.function for call in choice.message.tool_calls or () if call.type == "function"]
        used = completion.usage
        reply = Reply(
            prompt=sent,
            raw=choice.message.model_dump_json(exclude_none=True),
            usage=Usage(used.prompt_tokens, 0, used.completion_tokens) if used else Usage(),
        )
        try:
            # A server whose parser missed a call leaves it in the text.
            written = [] if asked else [json.loads(text) for text in _UNPARSED_CALL.findall(content)]
            pairs = [(call.name, call.arguments) for call in asked] or [
                (c["name"], c.get("arguments")) for c in written
            ]
            calls = [_call(name, arguments) for name, arguments in pairs]
        except (ValueError, TypeError, KeyError, RecursionError):
            return replace(reply, problem="The call was not valid JSON with a name and an object of arguments.")
        if not calls and choice.finish_reason == "length":
            return replace(reply, problem="The reply was cut off. Be brief.")
        return replace(reply, calls=calls) if calls else replace(reply, text=content)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        server = f"The language model server at {self._address}"
        try:
            yield
        except openai.APITimeoutError as error:
            raise BackendError(f"{server} timed out.") from error
        except openai.APIConnectionError as error:
            raise BackendError(f"{server} cannot be reached: {error.__cause__ or error}") from error
        except openai.APIStatusError as error:
            raise BackendError(f"{server} refused the request: {error.message[:300]}") from error
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise BackendError(f"{server} does not speak the OpenAI chat protocol.") from error


def _call(name: object, arguments: object) -> Call:
    parsed = json.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    if not isinstance(name, str) or not isinstance(parsed, dict):
        raise TypeError
    return Call(name, {key: value for key, value in parsed.items() if value not in (None, "", [])})


@cache
def _tools() -> list[Any]:
    """Strict, because only then does vLLM hold the arguments to the schema."""
    tools: list[Any] = [
        openai.pydantic_function_tool(skill.arguments, name=skill.name, description=skill.description)
        for skill in BANK.values()
    ]
    for tool in tools:
        # The arguments that most skills share are explained once, in the instructions.
        for name, schema in tool["function"]["parameters"]["properties"].items():
            schema.pop("title")
            if name in Query.model_fields:
                schema.pop("description", None)
    return tools
