"""Any OpenAI-compatible chat server, such as vLLM, llama.cpp's or Ollama."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import httpx2
import openai
from anyio.from_thread import start_blocking_portal
from openai.types.chat import ChatCompletion

from agent.deadline import Deadline
from agent.engines import chat
from agent.engines.base import Readiness, Reply, Request, Usage
from perception.errors import BackendError

T = TypeVar("T")

_TOO_LONG = re.compile(r"context (?:length|size|window)", re.IGNORECASE)
_POLL_SECONDS = 0.1


class RemoteEngine:
    readiness = Readiness()

    def __init__(self, url: str, model: str | None = None, api_key: str | None = None, timeout: float = 120) -> None:
        """`timeout` is for calls that are not part of a question, which brings its own deadline."""
        self._url, self._model, self._key, self._timeout = url, model, api_key, timeout
        self._server = f"The language model server at {httpx2.URL(url).copy_with(userinfo=b'', query=None)}"
        self._tls = httpx2.create_ssl_context()
        self._sampling: dict[str, Any] = {"temperature": 0}
        """Dropped for good if the server refuses it, as OpenAI's reasoning models do."""

    @property
    def name(self) -> str:
        """The configured model, or else the first that the server offers."""
        return self._model or self._run(self._model_name, Deadline(self._timeout))

    def prepare(self) -> None:
        pass

    def reply(self, request: Request) -> Reply:
        async def ask(client: openai.AsyncOpenAI) -> Reply:
            try:
                completion = await self._create(client, sent := chat.messages(request), tools=[chat.TOOL])
            except openai.BadRequestError as error:
                if not _TOO_LONG.search(error.message):
                    raise
                completion = await self._create(client, sent := chat.messages(request, brief=True), tools=[chat.TOOL])
            message = completion.choices[0].message
            calls = [(c.function.name, c.function.arguments) for c in message.tool_calls or () if c.type == "function"]
            return _recorded(chat.read(request, message.content or "", calls), sent, completion)

        return self._run(ask, request.deadline)

    def read_back(self, request: Request, queries: Sequence[str]) -> list[float]:
        """The protocol does not score a given text, so no query is favoured."""
        return [0.0] * len(queries)

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        async def ask(client: openai.AsyncOpenAI) -> Reply:
            sent = [{"role": "user", "content": prompt}]
            form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
            completion = await self._create(client, sent, response_format=form)
            text = chat.without_thinking(completion.choices[0].message.content or "")
            return _recorded(Reply(text=text), sent, completion)

        return self._run(ask, Deadline(self._timeout))

    async def _model_name(self, client: openai.AsyncOpenAI) -> str:
        self._model = self._model or (await client.models.list()).data[0].id
        return self._model

    async def _create(self, client: openai.AsyncOpenAI, sent: list[Any], **offer: Any) -> ChatCompletion:
        model, sampling = await self._model_name(client), self._sampling
        try:
            return await client.chat.completions.create(model=model, messages=sent, **offer, **sampling)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not sampling or _TOO_LONG.search(error.message):
                raise
        completion = await client.chat.completions.create(model=model, messages=sent, **offer)
        self._sampling = {}
        return completion

    def _run(self, work: Callable[[openai.AsyncOpenAI], Awaitable[T]], deadline: Deadline) -> T:
        """A socket's timeout restarts with every byte, so the request runs as a task that can be cancelled.

        That also closes the connection, which tells the server to stop writing.
        """

        async def connected() -> T:
            # An explicit key keeps the client from sending one that it finds in the environment.
            async with openai.AsyncOpenAI(
                base_url=self._url,
                api_key=self._key or "none",
                timeout=openai.Timeout(None, connect=5),
                http_client=openai.DefaultAsyncHttpxClient(verify=self._tls),
            ) as client:
                return await work(client)

        with start_blocking_portal() as portal:
            task = portal.start_task_soon(connected)
            while wait([task], _POLL_SECONDS).not_done:
                deadline.check()
            with self._errors():
                return task.result()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except openai.APIConnectionError as error:
            raise BackendError(f"{self._server} cannot be reached: {error.__cause__ or error}") from error
        except openai.APIStatusError as error:
            raise BackendError(f"{self._server} refused the request: {error.message[:300]}") from error
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise BackendError(f"{self._server} does not speak the OpenAI chat protocol.") from error


def _recorded(reply: Reply, sent: list[chat.Message], completion: ChatCompletion) -> Reply:
    used = completion.usage
    usage = Usage(used.prompt_tokens, 0, used.completion_tokens) if used else Usage()
    return replace(
        reply, prompt=sent, raw=completion.choices[0].message.model_dump_json(exclude_none=True), usage=usage
    )
