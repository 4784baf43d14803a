import asyncio
import json

import httpx2
import openai
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from skills.presets import PRESETS
from surgeye.api.app import create_app
from tests.labelled import add_labelled, add_unsure
from tests.processes import serving_in_thread
from tests.servers import free_port

QUESTION = {"role": "user", "content": "When was there first a hook?"}


@pytest.fixture
def service(make_service):
    return make_service(api_keys="key")


@pytest.fixture
def url(service):
    with serving_in_thread(create_app(service)) as url:
        yield url


@pytest.fixture
def case(service):
    return add_labelled(service.store).id


def connect(url, key="key"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def test_a_chat_clients_own_chores_are_no_questions(service, url, case, chat):
    name, history = service.case(case).name, 'USER: Give { "title": 1 }\nASSISTANT: ' + "No. " * 2000

    def task(text, *after):
        content = "\n".join(["### Task:", text, "<chat_history>", history, "</chat_history>", *after])
        return [{"role": "user", "content": content}]

    tools = [{"role": "system", "content": "Available Tools: []"}, {"role": "user", "content": "Query: Any hook?"}]
    client = connect(url)
    for messages, expected in [
        (task('Name this chat, as { "title": "..." }'), json.dumps({"title": name})),
        (task("Give only a short title."), name),
        (task('Sort it, but not by title: { "tags": ["one"] }'), '{"tags": []}'),
        (task('What comes next? {\n "follow_ups": ["One?"] }'), '{"follow_ups": []}'),
        (task('Go on typing: { "text": "..." }', "<text>How lo</text>"), '{"text": ""}'),
        (task("Summarise it."), ""),
        (tools, '{"tool_calls": []}'),
    ]:
        assert client.chat.completions.create(model=case, messages=messages).choices[0].message.content == expected
        chunks = client.chat.completions.create(model=case, messages=messages, stream=True)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected
    assert service.store.traces.list() == chat.requests == []

    client.chat.completions.create(model=case, messages=[{"role": "user", "content": "### Task: a title for the hook"}])
    assert len(service.store.traces.list()) == 1


def test_openai_lists_cases_and_gets_one_answer_whole_or_streamed(url, case):
    client = connect(url)
    assert [model.id for model in client.models.list()] == [client.models.retrieve(case).id] == [case]
    whole = client.chat.completions.create(model=case, messages=[QUESTION], temperature=0.3)
    assert "00:10" in whole.choices[0].message.content and whole.surgeye["citations"][0]["start"] == 10
    parts = [{"role": "user", "content": [{"type": "text", "text": QUESTION["content"]}]}]
    with client.chat.completions.stream(model=case, messages=parts, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    assert streamed.choices[0].message.content == whole.choices[0].message.content
    assert streamed.choices[0].finish_reason == "stop" and streamed.usage == whole.usage


def test_openai_history_carries_on_a_conversation_only_if_it_took_place(url, case):
    def ask(*messages):
        return connect(url).chat.completions.create(model=case, messages=[*messages, QUESTION]).surgeye

    first = ask({"role": "system", "content": "Be brief."})
    assert (
        ask(QUESTION, {"role": "assistant", "content": first["answer"]})["conversation_id"] == first["conversation_id"]
    )
    assert ask(QUESTION, {"role": "assistant", "content": "Never."})["conversation_id"] != first["conversation_id"]


def test_an_openai_client_chooses_a_reading_by_its_number(url, chat):
    chat.script["How long was the dissection?"] = "duration(dissection)"
    messages = [{"role": "user", "content": "How long was the dissection?"}]
    with connect(url).chat.completions.stream(model="sample", messages=messages) as stream:
        offered = stream.get_final_completion().choices[0].message.content
    messages += [{"role": "assistant", "content": offered}, {"role": "user", "content": "2"}]
    chosen = connect(url).chat.completions.create(model="sample", messages=messages)
    assert chosen.surgeye["query"] == "duration(gallbladder_dissection)"


def test_openai_errors_name_their_cause(url, case):
    with pytest.raises(openai.AuthenticationError):
        connect(url, "wrong").models.list()
    with pytest.raises(openai.NotFoundError, match="no case"):
        connect(url).chat.completions.create(model="gpt", messages=[QUESTION], stream=True)
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
    with pytest.raises(openai.UnprocessableEntityError, match="only text"):
        connect(url).chat.completions.create(model=case, messages=[picture])


def test_a_failure_in_mid_stream_reaches_the_openai_client(make_service):
    service = make_service(llm_url=f"http://127.0.0.1:{free_port()}/v1", llm_model="any")
    with serving_in_thread(create_app(service)) as url, pytest.raises(openai.APIError, match="cannot be reached"):
        list(
            connect(url).chat.completions.create(model=add_labelled(service.store).id, messages=[QUESTION], stream=True)
        )


def test_openai_and_mcp_clients_can_tell_a_place_to_look_from_a_finding(url, service, chat):
    async def query():
        async with (
            httpx2.AsyncClient(headers={"Authorization": "Bearer key"}, timeout=60) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool("query", {"case_id": case, "query": "seen(scissors)"})).structured_content

    case, chat.script["Any scissors?"] = add_unsure(service.store).id, "seen(scissors)"
    asked = connect(url).chat.completions.create(model=case, messages=[{"role": "user", "content": "Any scissors?"}])
    for answer in (asked.surgeye, asyncio.run(query())):
        cited = [(each["start"], each["unsure"]) for each in answer["citations"]]
        assert (answer["status"], cited) == ("unavailable", [(28, True), (70, True)])


def test_streamed_steps_are_those_of_the_trace(url, service, case):
    asked = {"case_id": case, "question": QUESTION["content"]}
    reply = httpx2.post(f"{url}/v1/chat/stream", json=asked, headers={"Authorization": "Bearer key"}, timeout=60)
    *steps, answer = (json.loads(line[6:]) for line in reply.text.split("\n") if line.startswith("data: "))
    assert answer["value"] == 10 and steps == service.store.traces.get(answer["trace_id"]).steps


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_offers_the_language_and_its_presets(url, service, chat, case, mode):
    async def use():
        async with (
            httpx2.AsyncClient(headers={"Authorization": "Bearer key"}, timeout=60) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):

            async def measure(**arguments):
                return await client.call_tool("measure", {"case_id": case, "what": "duration", **arguments})

            async def query(text, **arguments):
                return await client.call_tool("query", {"case_id": case, "query": text, **arguments})

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools.keys() == {"list_cases", "list_labels", "query", *PRESETS}
            assert "start(specimen_bag) - end(hook)" in tools["query"].description
            assert tools["measure"].input_schema["required"] == ["case_id", "what"]
            assert (await client.call_tool("list_cases")).structured_content["cases"][0]["id"] == case
            assert (await measure(of=["hook"], before="1:30")).structured_content["value"] == 30
            assert (await measure(of=["hook"], now=25)).structured_content["value"] == pytest.approx(15, abs=0.01)
            assert (await measure(of=["bleeding"])).structured_content["status"] == "unavailable"
            for wrong, cause in [({"case_id": "none"}, "no case"), ({"what": "colour"}, "what:")]:
                result = await measure(**wrong)
                assert result.is_error and cause in result.content[0].text

            preset = (await measure(of=["preparation"], during=None)).structured_content
            assert (preset["value"], preset["bounds"]) == (20, [20, 20])
            assert preset.keys() == {"text", "status", "value", "unit", "bounds", "citations", "query", "choices"}
            assert (await query(preset["query"])).structured_content == preset
            assert (await query("start(hook) - start(preparation)", now=25)).structured_content["value"] == 10
            unclear = (await query("duration(dissection)", case_id="sample")).structured_content
            assert unclear["choices"][1]["query"] == "duration(gallbladder_dissection)"
            for result in (await query("start(hook) + start(hook)"), await query("seen(hook)", at="0:05")):
                assert result.is_error

    asyncio.run(use())
    assert service.store.traces.list() == chat.requests == []
    assert httpx2.post(f"{url}/mcp", json={}).status_code == 401
