"""A real server in a thread, and a client that asserts each response's status."""

import threading
import time
from contextlib import contextmanager

import httpx

from kinelens_app.web.server import open_server


@contextmanager
def run_server(directory):
    """Yield the URL. Jobs that are still active at the end are cancelled."""
    with open_server(directory, port=0) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield server.url
        finally:
            server.should_exit = True
            thread.join()
            jobs = server.config.app.state.context.jobs
            for job in jobs.list_jobs():
                jobs.cancel_job(job.id)


def wait_until(get_value, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"The condition was false for {timeout_seconds} s."
        time.sleep(0.1)
    return value


class ApiClient:
    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)

    def send(self, method, path, body=None, status=200):
        response = self.http.request(method, f"/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, /, **body):
        return self.send("POST", path, body)

    def edit(self, method, path, document_path=None, status=200, **body):
        """Send `body` with the current revision of the document, which defaults to `path`."""
        revision = self.get(document_path or path)["revision"]
        return self.send(method, path, {"revision": revision, **body}, status)

    def add_recordings(self, *paths):
        added = self.post("recordings", paths=list(map(str, paths)))["added"]
        return [recording["id"] for recording in added]

    def wait_for_job(self, job_id, states=("done", "failed", "cancelled"), timeout_seconds=400):
        def find_job():
            jobs = self.get("jobs")["jobs"]
            return next((j for j in jobs if j["id"] == job_id and j["state"] in states), None)

        return wait_until(find_job, timeout_seconds)

    def run_job(self, kind, **arguments):
        job = self.wait_for_job(self.post("jobs", kind=kind, **arguments)["id"])
        assert job["state"] == "done", job
