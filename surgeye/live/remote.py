"""A SurgEye server as the destination of a feed."""

from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx2
from pydantic import BaseModel, ValidationError

from memory_store.cases import Case
from perception.errors import BackendError, BusyError, InputError, TooLargeError
from surgeye.live.state import LiveState

Model = TypeVar("Model", bound=BaseModel)


class RemoteReceiver:
    def __init__(self, url: str, key: str | None) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InputError("The server's URL should look like http://HOST:PORT.")
        self.url = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx2.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)

    def begin(self, name: str | None, procedure: str | None) -> Case:
        return self._parse(Case, self._send("POST", "/v1/live", json={"name": name, "procedure": procedure}))

    def add(self, case_id: str, number: int, content: bytes, start: float | None) -> None:
        params = {} if start is None else {"start": start}
        headers = {"Content-Type": "application/octet-stream"}
        self._send("PUT", f"{_path(case_id)}/parts/{number}", params=params, content=content, headers=headers)

    def hold(self, case_id: str) -> None:
        self._send("POST", f"{_path(case_id)}/hold")

    def end(self, case_id: str) -> None:
        self._send("POST", f"{_path(case_id)}/end")

    def state(self, case_id: str) -> LiveState:
        return self._parse(LiveState, self._send("GET", _path(case_id)))

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            response = self._client.request(method, path, **options)
        except httpx2.TransportError as error:
            raise BackendError(f"{self.url} is unreachable: {error or type(error).__name__}") from error
        if response.is_success:
            return response
        if response.status_code == 401:
            raise InputError(f"{self.url} needs a key. Set SURGEYE_API_KEYS to one of its keys.")
        is_explained = response.headers.get("content-type") == "application/json"
        detail = response.json().get("detail") if is_explained else None
        status = response.status_code
        kind = {413: TooLargeError, 429: BusyError}.get(status, BackendError if status >= 500 else InputError)
        raise kind(str(detail or f"{self.url} answered {status}."))

    def _parse(self, model: type[Model], response: httpx2.Response) -> Model:
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise InputError(f"{self.url} is not a SurgEye server of this version.") from None


def _path(case_id: str) -> str:
    return f"/v1/cases/{quote(case_id, safe='')}/live"
