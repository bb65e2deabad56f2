"""Refreshes a chain's report in the store."""

import os

from kohmap.data.store.chain import open_chain
from kohmap.data.store.draft import replace_file

from . import Job


def refresh_report(job: Job) -> str:
    """Writes the chain's latest report, unless the one there has seen the last step."""
    archive = job.archive
    path = archive.report_path(job.chain)
    published = (archive.runs / archive.steps()[-1]).stat().st_mtime_ns
    if not path.exists() or path.stat().st_mtime_ns < published:
        from kohmap.views.report.page import render_report

        replace_file(path, render_report(open_chain(archive, archive.state(), job.chain)).encode())
        # Dated by its step, so that one published while it was drawn counts as newer.
        os.utime(path, ns=(published, published))
    return f"Report: {path}"
