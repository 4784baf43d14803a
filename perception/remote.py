"""The per-frame stage over HTTP: the wire format, and the client of `surgeye serve-perception`.

Pixels travel raw. Any lossy coding would make a remote result differ from one computed in process.
"""

import re
import time
from collections.abc import Sequence
from typing import Any

import httpx2
import numpy as np
from pydantic import BaseModel, ValidationError

from perception.errors import BackendError, BusyError, InputError
from perception.manifest import Manifest
from perception.stage import FrameOutput, Image

MAX_FRAMES = 32
"""In one request."""
_MANIFEST_SECONDS = 10.0
_BUSY_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 15, 30)


class Perceived(BaseModel):
    pack: str
    """The identity of the pack that computed the outputs."""
    outputs: list[FrameOutput]


class Device(BaseModel):
    device: str


def pack_images(images: Sequence[Image]) -> tuple[list[str], bytes]:
    """Each image's `WIDTHxHEIGHT`, and their RGB bytes one after another."""
    return [f"{image.shape[1]}x{image.shape[0]}" for image in images], b"".join(image.tobytes() for image in images)


def unpack_images(sizes: Sequence[str], content: bytes) -> list[Image]:
    if len(sizes) > MAX_FRAMES or not all(re.fullmatch(r"[1-9][0-9]{0,3}x[1-9][0-9]{0,3}", size) for size in sizes):
        raise InputError(f"Give at most {MAX_FRAMES} sizes, each as WIDTHxHEIGHT.")
    shapes = [(int(height), int(width), 3) for width, height in (size.split("x") for size in sizes)]
    ends = np.cumsum([0, *map(np.prod, shapes)])
    if ends[-1] != len(content):
        raise InputError(f"Images of these sizes take {ends[-1]} bytes, but {len(content)} were sent.")
    pixels = np.frombuffer(content, np.uint8)
    return [pixels[start:end].reshape(shape).copy() for start, end, shape in zip(ends, ends[1:], shapes, strict=False)]


class RemotePerceiver:
    def __init__(self, url: str, api_key: str | None = None) -> None:
        self._client = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx2.Timeout(600, connect=5),
            trust_env=False,  # Footage must not go by way of a proxy that happens to be configured.
        )
        self._where = f"The perception server at {self._client.base_url.netloc.decode()}"
        self._manifest: Manifest | None = None
        self._checked_at = 0.0

    @property
    def manifest(self) -> Manifest:
        """The server's pack. It is looked up again now and then, as the server may restart with another."""
        if self._manifest is None:
            return self._fetch_manifest()
        if time.monotonic() - self._checked_at > _MANIFEST_SECONDS:
            try:
                self._fetch_manifest()
            except BackendError:
                self._checked_at = time.monotonic()
        return self._manifest

    @property
    def device_name(self) -> str:
        return self._parse(Device, self.send("GET", "/v1/device", timeout=10)).device

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        batches = (images[start : start + MAX_FRAMES] for start in range(0, len(images), MAX_FRAMES))
        return [output for batch in batches for output in self._perceive(batch, tasks)]

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """A request that reached the server and was let in."""
        try:
            try:
                response = self._client.request(method, path, **options)
            except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
                # A server may close an idle connection just as it is reused. It keeps nothing, so asking again is safe.
                if not isinstance(options.get("content", b""), bytes):  # A stream cannot be sent twice.
                    raise
                response = self._client.request(method, path, **options)
        except httpx2.TransportError as error:
            raise BackendError(f"{self._where} is unreachable: {error or type(error).__name__}") from error
        if response.status_code in (401, 403):
            raise BackendError(f"{self._where} refused the request. Check SURGEYE_PERCEPTION_API_KEY.")
        return response

    def _perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        identity = self.manifest.identity
        sizes, content = pack_images(images)
        for pause in _BUSY_PAUSES:
            response = self.send("POST", "/v1/frames", params={"task": list(tasks), "size": sizes}, content=content)
            if response.status_code != 429:
                break
            time.sleep(pause)
        else:
            raise BusyError(f"{self._where} has had a full queue for a minute.")
        if response.status_code == 500:  # The model raised, as it might have in this process.
            raise RuntimeError(f"{self._where} reports: {response.text[:200]}")
        perceived = self._parse(Perceived, response)
        if perceived.pack != identity:
            self._fetch_manifest()
            raise BackendError(f"{self._where} changed its pack during the analysis.")
        return perceived.outputs

    def _fetch_manifest(self) -> Manifest:
        manifest = self._parse(Manifest, self.send("GET", "/v1/pack", timeout=10))
        if manifest != self._manifest:
            self._manifest = manifest
        self._checked_at = time.monotonic()
        return self._manifest or manifest

    def _parse(self, model: Any, response: httpx2.Response) -> Any:
        if not response.is_success:
            raise BackendError(f"{self._where} answered {response.status_code}: {response.text[:200]}")
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise BackendError(f"{self._where} does not speak this version of SurgEye's protocol.") from None
