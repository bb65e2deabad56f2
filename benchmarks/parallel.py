"""Eight real series backfilled and then extended by a day, on one core and on two."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import KOHMAP, print_table, real_series, time_command

SYMBOLS = ["IMOEX", "RTSI", "RGBI", "USDRUB", "RVI", "MOEXOG", "MOEXFN", "MOEXMM"]


def measure(folder, cores):
    """Seconds for the backfill, and for the next day's run with its reports."""

    def command(name, last_line):
        for symbol in SYMBOLS:
            lines = real_series(symbol).read_text().splitlines()[:last_line]
            (folder / "incoming" / f"{symbol}.csv").write_text("\n".join(lines))
        arguments = (name, "--direct", "--config", "desk.toml")
        return time_command(*KOHMAP, *arguments, cwd=folder, preexec_fn=confine)[0]

    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    shutil.rmtree(folder / "kohmap-store", ignore_errors=True)
    return command("backfill", -1), command("run", None)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "incoming").mkdir()
        settings = f'symbols = {json.dumps(SYMBOLS)}\n[source]\npath = "incoming"'
        (folder / "desk.toml").write_text(settings)
        turns = [[measure(folder, cores) for cores in (1, 2)] for _ in range(3)]
    rows = []
    for index, job in enumerate(("backfill", "one more day, with reports")):
        one, two = (min(turn[cores][index] for turn in turns) for cores in (0, 1))
        rows.append({"job": job, "one core, s": one, "two cores, s": two, "gain": one / two})
    print_table("Eight symbols, best of three", rows)


if __name__ == "__main__":
    main()
