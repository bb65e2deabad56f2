"""Walks the days that a chain lacks, each stretch from the nearest snapshot before it."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa

from kohmap.data.store.arrays import to_numpy
from kohmap.data.store.maps import read_snapshots
from kohmap.flows.progress import announcing_compilation, progress_bar
from kohmap.flows.publish import Publisher
from kohmap.flows.request import Job
from kohmap.flows.survey import Survey
from kohmap.flows.walk import Position, Walk


def fill_chain(job: Job, survey: Survey) -> int | None:
    """Returns the run that stored them."""
    inputs, missing = survey.inputs, survey.missing
    starts = [_position_before(job, survey.valid, rows.start) for rows in missing]
    total = sum(
        rows.stop - (start.day["bar"] + 1 if start else inputs.features.first_day)
        for rows, start in zip(missing, starts, strict=True)
    )
    with announcing_compilation(), progress_bar(str(job), total, job.alone) as advance:
        walk = Walk(inputs, job.model, advance)
        publisher = Publisher(job, inputs, walk.outcomes, survey.bars_fingerprint)
        publisher.resume(survey.chain, survey.valid)
        segments = chain.from_iterable(map(walk.segments, starts, missing))
        # Each segment is written while the next is walked.
        with ThreadPoolExecutor(1) as writer:
            written = writer.submit(publisher.publish, next(segments, None))
            for segment in segments:
                written.result()
                written = writer.submit(publisher.publish, segment)
            written.result()
    return publisher.run


def _position_before(job: Job, days: pa.Table | None, row: int) -> Position | None:
    """The nearest stored snapshot before a row."""
    if days is None or not (earlier := int(to_numpy(days["bar"]).searchsorted(row))):
        return None
    day = days.slice(earlier - 1, 1).to_pylist()[0]
    return Position(day, read_snapshots(job.archive, day["maps"], [day["maps_row"]])[0])
