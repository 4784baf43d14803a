"""The query language as MCP tools. The client's own model writes the queries, so SurgEye's is not involved."""

import threading
from contextlib import AbstractAsyncContextManager
from functools import cache
from typing import Any

import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json, to_jsonable_python
from starlette.types import Receive, Scope, Send

from memory_store.cases import LIBRARY_ID
from perception.errors import InputError
from skills.across.details import known_details
from skills.presets import PRESETS, written
from skills.reference import guide, guide_across
from skills.registry import operators
from surgeye.api.common import QUESTIONS
from surgeye.api.departures import abandoned
from surgeye.api.errors import describe, explain
from surgeye.listing import select_cases
from surgeye.service import Service

_INSTRUCTIONS = (
    "These tools read the evidence that vision models found in surgical recordings. Start with list_cases, and use "
    "list_labels to see what can be asked about. `query` can express all that the other tools can, and combine it, so "
    "leave arithmetic and logic to it. A result whose status is `unavailable` means that the evidence cannot tell, "
    "which is never the same as no. One that is `unclear` has `choices`, each with a query to run. A citation "
    "whose `unsure` is true is a place for a person to look, and must not be reported as a finding."
)
_ROWS = 200
_RESULT = ("text", "status", "value", "unit", "bounds", "citations", "query", "choices")


class _Case(BaseModel):
    case_id: str = Field(description="From list_cases, or `all` for every case.")


class _Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    search: str = Field("", description="Words that a case's name, procedure, status or details must have.")
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, description="The last page's `next_offset`.")


class _View(_Case):
    now: float | None = Field(None, ge=0, allow_inf_nan=False, description="Cuts the timeline here, in seconds.")


class _Query(_View):
    model_config = ConfigDict(extra="forbid")  # Or an `at` beside the query would be dropped without a word.

    query: str = Field(description="One expression.")


class McpEndpoint:
    """An ASGI application. It keeps no sessions, so any server can take any request."""

    def __init__(self, service: Service) -> None:
        self._service = service
        server = Server("SurgEye", instructions=_INSTRUCTIONS, on_list_tools=self._list, on_call_tool=self._call)
        # Keys, Host and Origin are checked in front of this, as for every route.
        self._manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    def run(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._manager.handle_request(scope, receive, send)

    async def _list(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_tools())

    async def _call(self, context: ServerRequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        left = await abandoned(context.request) if context.request else None
        try:
            result = await anyio.to_thread.run_sync(self._run, params.name, params.arguments or {}, left)
        except Exception as error:
            message = describe(error.errors()) if isinstance(error, ValidationError) else explain(error)[1]
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        text = types.TextContent(text=to_json(result).decode())
        return types.CallToolResult(content=[text], structured_content=to_jsonable_python(result))

    def _run(self, name: str, arguments: dict[str, Any], left: threading.Event | None) -> dict[str, Any]:
        if name == "list_cases":
            return self._cases(_Listing.model_validate(arguments))
        if name == "list_labels":
            if (case_id := _Case.model_validate(arguments).case_id) != LIBRARY_ID:
                return {"labels": self._service.timeline(case_id).labels}
            library = self._service.library()
            details = {key: values[:_ROWS] for key, values in known_details(library).items()}
            return {"labels": library.lexicon.labels, "details": details}
        if name in PRESETS:
            view = {key: value for key, value in arguments.items() if key in _View.model_fields}
            own = {key: value for key, value in arguments.items() if key not in view}
            arguments = view | {"query": written(name, own)}
        elif name != "query":
            raise InputError(f"There is no tool {name[:80]!r}.")
        asked = _Query.model_validate(arguments)
        with QUESTIONS.take():
            outcome = self._service.evaluate(asked.case_id, asked.query, asked.now, left)
        result = {key: getattr(outcome, key) for key in _RESULT}
        if outcome.table is not None:  # It has to fit a model's context, so the cases that answer come first.
            rows = sorted(outcome.table, key=lambda row: (row.status != "answered", row.value is False))
            result |= {"table": rows[:_ROWS], "rows_left_out": len(rows[_ROWS:]), "groups": outcome.groups}
            result |= {"value": outcome.value[:_ROWS]} if isinstance(outcome.value, list) else {}
        return result

    def _cases(self, asked: _Listing) -> dict[str, Any]:
        found, end = select_cases(self._service.cases(), asked.search), asked.offset + asked.limit
        return {
            "cases": found[asked.offset : end],
            "total": len(found),
            "next_offset": end if end < len(found) else None,
        }


def _language() -> str:
    examples = dict.fromkeys(group[0].example for group in operators().values())
    across = f"With the case_id `all`: {guide_across()}"
    return "\n".join(["Evaluate a query on a case's evidence.", guide(), "", across, "", "Examples:", *examples])


@cache
def _tools() -> list[types.Tool]:
    view = _View.model_json_schema()
    described = [
        ("list_cases", "List a page of the cases, newest first.", _Listing.model_json_schema()),
        ("list_labels", "List the labels that a case's evidence knows, by task.", _Case.model_json_schema()),
        ("query", _language(), _Query.model_json_schema()),
    ]
    for preset in PRESETS.values():
        own = preset.arguments.model_json_schema()
        merged = {
            "properties": view["properties"] | own["properties"],
            "required": ["case_id", *own.get("required", [])],
        }
        described.append((preset.name, preset.description, own | merged))
    hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    return [
        types.Tool(name=n, description=text, input_schema=schema, annotations=hints) for n, text, schema in described
    ]
