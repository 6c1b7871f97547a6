"""A mock of the W&B service on loopback: runs, their history and summary, and file uploads."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "0" * 40


class MockWandbServer(ThreadingHTTPServer):
    """Responds with `error_status` to every request while that is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.error_status = None
        self.request_bodies = []
        self.runs = {}
        self.views = []
        self.streamed_lines = defaultdict(dict)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def get_history(self, run_id):
        lines = self.streamed_lines[run_id, "wandb-history.jsonl"]
        return [json.loads(lines[offset]) for offset in sorted(lines)]

    def get_summary(self, run_id):
        return json.loads(self.streamed_lines[run_id, "wandb-summary.json"].get(0, "{}"))

    def store_stream(self, run_id, files):
        for name, chunk in files.items():
            self.streamed_lines[run_id, name].update(enumerate(chunk["content"], chunk["offset"]))

    def resolve_query(self, query, variables):
        match re.search(r"(?:query|mutation) (\w+)", query)[1]:
            case "UpsertBucket":
                run_id = variables["name"] or variables["id"]
                run = self.runs.setdefault(run_id, {})
                run |= {key: value for key, value in variables.items() if value is not None}
                project = {"name": run["project"], "entity": {"name": run.get("entity", "team")}}
                bucket = {"id": run_id, "name": run_id, "displayName": run.get("displayName")}
                return {"upsertBucket": {"bucket": bucket | {"project": project}}}
            case "RunResumeStatus":
                return {"model": {"bucket": self._get_resume_status(variables["name"])}}
            case "CreateRunFiles":
                files = [{"name": name, "uploadUrl": self.url} for name in variables["files"]]
                return {"createRunFiles": {"uploadHeaders": [], "files": files}}
            case "UpsertView2":
                self.views.append(variables)
                return {"upsertView": {"view": {"id": "view", "name": variables["name"]}}}
        return {"viewer": {"id": "user", "entity": "team", "username": "user", "flags": "{}"}}

    def _get_resume_status(self, run_id):
        if run_id not in self.runs:
            return None
        history = self.get_history(run_id)
        return {
            "id": run_id,
            "name": run_id,
            "config": self.runs[run_id].get("config", "{}"),
            "summaryMetrics": json.dumps(self.get_summary(run_id)),
            "historyLineCount": len(history),
            "historyTail": json.dumps([json.dumps(row) for row in history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": '{"t": {}}',
        }


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        self.server.request_bodies.append(body)
        response = {}
        if self.path.endswith("/graphql") and not self.server.error_status:
            request = json.loads(body)
            response["data"] = self.server.resolve_query(request["query"], request.get("variables"))
        elif self.path.endswith("/file_stream") and not self.server.error_status:
            self.server.store_stream(self.path.split("/")[-2], json.loads(body).get("files") or {})
        self.send_response(self.server.error_status or 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(response).encode())

    do_PUT = do_POST

    def log_message(self, *args):
        pass
