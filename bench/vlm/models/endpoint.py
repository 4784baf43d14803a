"""Any OpenAI-compatible server that takes images."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import openai
from PIL.Image import Image

from bench.vlm.models.base import Prompt, Reply
from perception.errors import BackendError

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)


class Endpoint:
    training_operations: frozenset[str] = frozenset()

    def __init__(self, url: str, model: str | None, api_key: str | None, max_tokens: int, timeout: float = 120) -> None:
        self._model, self.max_tokens = model, max_tokens
        # An explicit key keeps the client from sending one that it finds in the environment.
        self._client = openai.OpenAI(
            base_url=url, api_key=api_key or "none", timeout=openai.Timeout(timeout, connect=5), max_retries=1
        )
        self._server = f"The vision server at {self._client.base_url.copy_with(userinfo=b'', query=None)}"

    @cached_property
    def name(self) -> str:
        """The configured model, or else the first that the server offers."""
        if self._model:
            return self._model
        with self._errors():
            return self._client.with_options(timeout=5, max_retries=0).models.list().data[0].id

    def reply(self, prompt: Prompt) -> Reply:
        with self._errors(images=sum(isinstance(part, Image) for part in prompt)):
            completion = self._client.chat.completions.create(
                model=self.name,
                messages=[{"role": "user", "content": [_content(part) for part in prompt]}],
                temperature=0,
                seed=0,
                max_tokens=self.max_tokens,
            )
            choice, used = completion.choices[0], completion.usage
            text = _THINKING.sub("", choice.message.content or "").strip()
        if not text:
            cause = choice.message.refusal or f"its finish reason is {choice.finish_reason}"
            raise BackendError(f"{self._server} gave an empty reply: {cause[:300]}.")
        tokens = (used.prompt_tokens or 0, used.completion_tokens or 0) if used else (0, 0)
        return Reply(text, str(completion.model or self.name), *tokens)

    @contextmanager
    def _errors(self, images: int = 0) -> Iterator[None]:
        try:
            yield
        except openai.APITimeoutError as error:
            raise BackendError(f"{self._server} timed out.") from error
        except openai.APIConnectionError as error:
            raise BackendError(f"{self._server} cannot be reached: {error.__cause__ or error}") from error
        except openai.APIStatusError as error:
            too_many = images > 1 and error.status_code in (400, 413, 422)
            hint = f" It was sent {images} images; SURGEYE_VLM_FRAMES sets how many." if too_many else ""
            raise BackendError(f"{self._server} refused the request: {error.message[:300]}{hint}") from error
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise BackendError(f"{self._server} does not speak the OpenAI chat protocol.") from error


def _content(part: str | Image) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    jpeg = io.BytesIO()
    part.save(jpeg, "JPEG", quality=95)
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"},
    }
