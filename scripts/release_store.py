"""Has an earlier release fill a store, for tests/surgeye/upgrade to open with this one.

    git worktree add ../release 1f06919
    PYTHONPATH=../release python scripts/release_store.py tests/surgeye/upgrade/0.1.0

This runs on that release's code and on its tests' stand-in models, so the footage is painted. It writes one archive for
SQLite and one for PostgreSQL. Each holds the home folder as a killed server left it, and what that server's API said.
"""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from fastapi.testclient import TestClient

from tests.servers import Postgres, program, wait_for
from tests.stand_ins import YELLOW, PaintPerceiver, ScriptedChat, scene, shows
from tests.videos import write_video

CORRECTIONS = (
    {"kind": "boundary", "at": 20, "to": 24},
    {"kind": "rejection", "task": "detection", "label": "grasper", "start": 12, "end": 15},
)


def fill(folder, scratch, database_url):
    from surgeye.worker import Worker

    from surgeye.api.app import create_app
    from surgeye.importing import import_case
    from surgeye.service import Service
    from surgeye.settings import Settings

    perceiver, stalled = PaintPerceiver(), threading.Event()
    settings = Settings(home=folder / "home", database_url=database_url, llm_url=ScriptedChat().__enter__().url, jobs=1)
    service = Service(settings, perceiver=perceiver)
    client = TestClient(create_app(service), base_url="http://127.0.0.1")

    def post(path, **request):
        return client.post(path, **request).raise_for_status().json()

    def upload(name, grasper_from):
        draw = scene(grasper=[(grasper_from, 15)], bleeding=[(34, 38)], clipping_from=20)
        video = write_video(scratch / f"{name}.mp4", 40, 2, draw=draw)
        return post("/v1/cases", files={"file": (video.name, video.read_bytes())})["id"]

    def stall(images, tasks):
        if any(shows(image, YELLOW) for image in images):
            stalled.set()
            threading.Event().wait()

    Worker(service).__enter__()
    ready, conversation = upload("ready", 5), None
    wait_for(lambda: service.case(ready).status == "ready")
    for correction in CORRECTIONS:
        post(f"/v1/cases/{ready}/corrections", json=correction)
    for question in ("Was there any bleeding?", "When was there first a grasper?"):
        answer = post("/v1/chat", json={"case_id": ready, "question": question, "conversation_id": conversation})
        conversation = answer["conversation_id"]
    (scratch / "labels.csv").write_text("task,label,start,end\nphase,preparation,0,30\nevent,smoke,5,9\n")
    import_case(service, "intervals", scratch / "labels.csv")

    perceiver.before = stall
    upload("interrupted", 6)
    stalled.wait()
    upload("queued", 7)
    post(f"/v1/cases/{upload('cancelled', 8)}/cancel")

    paths = ["/v1/cases", "/v1/traces"]
    paths += [f"/v1/cases/{case.id}/{part}" for case in service.cases() for part in ("timeline", "corrections")]
    paths += [f"/v1/traces/{trace['id']}" for trace in client.get("/v1/traces").json()]
    replies = {path: client.get(path).raise_for_status().json() for path in paths}
    (folder / "replies.json").write_text(json.dumps(replies, indent=1))
    os._exit(0)


def archive(target, database_url=None):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        process = multiprocessing.Process(target=fill, args=(Path(folder), Path(scratch), database_url))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(process.exitcode)
        if database_url:
            dump = [program("pg_dump"), "--no-owner", "--file", f"{folder}/database.sql", database_url]
            subprocess.run(dump, check=True)
        shutil.make_archive(target, "gztar", folder)


if __name__ == "__main__":
    archive(f"{sys.argv[1]}-sqlite")
    with Postgres() as postgres:
        archive(f"{sys.argv[1]}-postgresql", postgres.new_database())
