"""The database of the Prefect server that kohmap starts."""

from concurrent.futures import ThreadPoolExecutor

import httpx


def test_runs_that_start_at_once_are_not_refused_for_a_locked_database(prefect_server):
    flow = prefect_server.post("/flows/", json={"name": "at-once"}).json()
    made = prefect_server.post("/deployments/", json={"name": "a", "flow_id": flow["id"]}).json()
    path = f"deployments/{made['id']}/create_flow_run"
    # Like the UI, and unlike Prefect's client, this one does not try again.
    browser = httpx.Client(base_url=prefect_server.base_url, timeout=60)
    with browser, ThreadPoolExecutor(4) as threads:
        codes = set(threads.map(lambda _: browser.post(path, json={}).status_code, range(24)))
    prefect_server.delete(f"/flows/{flow['id']}")
    assert codes == {201}
