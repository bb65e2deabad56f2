"""Refreshes a chain's report in the store."""

import hashlib
from pathlib import Path

from kohmap.data.store.chain import open_chain
from kohmap.data.store.draft import replace_file
from kohmap.version import VERSION
from kohmap.views.language import choose_language, use_language

from . import Job


def refresh_report(job: Job) -> str:
    """Writes the chain's latest report, unless the one there was drawn from the same.

    The page itself says what it was drawn from, since a copy of the store has other file times.
    """
    series, lang = job.series, choose_language(job.request.lang)
    path, state = series.report_path(job.chain), series.state()
    drawn_from = repr((state.chains.get(job.chain), VERSION, lang)).encode()
    stamp = f"<!-- {hashlib.sha256(drawn_from).hexdigest()} -->\n".encode()
    if not (path.exists() and _ends_with(path, stamp)):
        from kohmap.views.report.page import report_page

        with use_language(lang):
            page = report_page(open_chain(series, state, job.chain))
        replace_file(path, page + stamp)
    return f"Report: {path}"


def _ends_with(path: Path, end: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(end)))
        return file.read() == end
