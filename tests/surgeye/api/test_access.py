import re
import time

import pytest
from fastapi.responses import PlainTextResponse
from fastapi.testclient import TestClient
from starlette.routing import Mount

from perception.errors import BackendError, InputError
from surgeye import serving
from surgeye.api.app import create_app
from surgeye.api.sessions import COOKIE, SESSION_SECONDS, Sessions


@pytest.fixture
def locked(make_service):
    app = create_app(make_service(api_keys="first-key,second-key"))
    app.router.routes.insert(0, Mount("/mounted", PlainTextResponse("inside")))
    return TestClient(app, base_url="http://theatre.test", follow_redirects=False)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "elsewhere.test"}, 403),
        ({"Host": "127.0.0.1.elsewhere.test", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "video"}, 403),
    ],
)
def test_without_keys_only_this_machines_own_pages_get_in(client, headers, status):
    response = client.get("/v1/cases", headers=headers)
    assert response.status_code == status
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_with_keys_every_route_but_health_needs_one(locked):
    paths = locked.get("/openapi.json", headers={"Authorization": "Bearer second-key"}).json()["paths"]
    routes = [(method, re.sub(r"\{.*?\}", "x", path)) for path in paths for method in paths[path]]
    routes += [("get", "/openapi.json"), ("get", "/"), ("post", "/mcp"), ("get", "/mounted/x"), ("get", "/healthz/x")]
    for headers in (
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer "},
        {"Authorization": b"Bearer \xe9"},
    ):
        let_in = [path for method, path in routes if locked.request(method, path, headers=headers).status_code != 401]
        assert let_in == ["/healthz"]
    assert locked.get("/mounted/x", headers={"Authorization": "bearer first-key"}).text == "inside"


def test_signing_in_gives_a_session_that_other_sites_cannot_use(locked, make_service, monkeypatch):
    page = locked.get("/v1/cases", headers={"Accept": "text/html"})
    assert (page.status_code, 'value="/v1/cases"' in page.text) == (401, True)
    assert locked.post("/signin", data={"key": "wrong"}).status_code == 401
    response = locked.post("/signin", data={"key": "first-key", "next": "/v1/cases"})
    assert response.headers["Location"] == "/v1/cases"
    assert "HttpOnly" in response.headers["Set-Cookie"] and "first-key" not in response.headers["Set-Cookie"]
    assert locked.get("/v1/cases").status_code == 200
    assert locked.delete("/v1/cases/x", headers={"Origin": "http://elsewhere.test"}).status_code == 403

    session, sessions = locked.cookies[COOKIE], Sessions(make_service(api_keys="first-key"))
    assert sessions.is_live(session) and not Sessions(make_service(api_keys="second-key")).is_live(session)
    assert not any(sessions.is_live(odd) for odd in (f"9{session}", "", ".", "é.é.é", "a.b", session[:-9]))
    with monkeypatch.context() as patch:
        later = time.time() + SESSION_SECONDS + 1
        patch.setattr(time, "time", lambda: later)
        assert not sessions.is_live(session)


def test_signing_out_or_in_again_ends_that_session_alone_on_every_server(locked, make_service):
    elsewhere = Sessions(make_service(api_keys="first-key"))
    cookies = [elsewhere.begin("first-key")]
    for _ in range(2):
        cookies.append(locked.post("/signin", data={"key": "first-key"}).cookies[COOKIE])
    assert [elsewhere.is_live(cookie) for cookie in cookies] == [True, False, True]
    locked.post("/signout")
    assert [elsewhere.is_live(cookie) for cookie in cookies] == [True, False, False]
    assert not elsewhere.is_live(f"{cookies[2]}=") and COOKIE not in locked.cookies
    assert locked.get("/v1/cases", headers={"Cookie": f"{COOKIE}={cookies[2]}"}).status_code == 401


def test_without_its_database_no_session_gets_in_and_a_browser_can_still_sign_out(locked, monkeypatch):
    def down(*arguments):
        raise BackendError("The database is down.")

    locked.post("/signin", data={"key": "first-key"})
    for method in ("read", "write"):
        monkeypatch.setattr(locked.app.state.service.store.database, method, down)
    assert locked.get("/static/app.js").status_code == 503
    assert "The database is down." in locked.get("/", headers={"Accept": "text/html"}).text
    assert "could not note it" in locked.post("/signout").text and COOKIE not in locked.cookies


@pytest.mark.parametrize(
    "destination", ["//elsewhere.test", "/\\elsewhere.test", "http://elsewhere.test", '/"><b>', "/\t/elsewhere.test"]
)
def test_signing_in_never_leads_off_the_server(locked, destination):
    assert locked.post("/signin", data={"key": "first-key", "next": destination}).headers["Location"] == "/"


def test_serving_beyond_loopback_needs_keys(service):
    with pytest.raises(InputError, match="SURGEYE_API_KEYS"):
        serving.serve(service, "0.0.0.0", 0)
