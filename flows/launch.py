"""Runs a request as a Prefect flow, on the user's server or on a temporary one."""

import os
from contextlib import ExitStack
from importlib import import_module

from .outcome import Outcome
from .pipeline import check_request
from .runtime.progress import log
from .runtime.server import LocalServer
from .steps import Request


def run_as_flow(request: Request) -> Outcome:
    check_request(request)  # so that nobody waits for a server only to hear of a typing error
    with ExitStack() as stack:
        # A server takes seconds to start, which the run spends on loading Prefect and the model.
        # Only Prefect can tell whether a profile names another, in which case this one is dropped.
        named = os.environ.get("PREFECT_API_URL")
        server = None if named else stack.enter_context(LocalServer(0, temporary=True))
        from .prefect_flows import call_flow
        from .runtime.connection import check_server, has_server, using

        if server is None or has_server():
            stack.close()
            check_server()
        else:
            log.info(
                "Starting a temporary Prefect server. --direct does the same work without one."
            )
            pages = ["kohmap.views.report.page", "kohmap.views.note.page"] if request.report else []
            for module in ("kohmap.flows.steps.train", *pages):
                import_module(module)
            stack.enter_context(using(server))
        return call_flow(request)
