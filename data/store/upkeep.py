"""Finds damaged files, and deletes superseded ones."""

import hashlib
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from kohmap.errors import StoreError

from .draft import drafting
from .layout import MANIFEST, SeriesStore, run_of
from .manifest import EMPTY, Action, Manifest
from .maps import map_files


class Inventory:
    """A symbol's steps and files at one moment."""

    def __init__(self, series: SeriesStore) -> None:
        self.series, self.steps = series, series.steps()
        self.manifests: dict[str, Manifest] = {}
        """By step, but for those whose manifest is damaged."""
        for step in self.steps:
            with suppress(StoreError):
                self.manifests[step] = series.manifest(step)
        self.deleted = {file for one in self.manifests.values() for file in one.action.deleted}
        self.checksums = {
            f"{step}/{name}": checksum
            for step, manifest in self.manifests.items()
            for name, checksum in manifest.checksums.items()
            if f"{step}/{name}" not in self.deleted
        }
        """Of every file that should exist."""

    def steps_of(self, chain: str) -> set[str]:
        return {step for step, one in self.manifests.items() if one.action.chain == chain}

    def damaged_files(self) -> dict[str, str]:
        """What is wrong with each."""
        files = (f"{step}/{MANIFEST}" for step in self.steps if step not in self.manifests)
        problems = {file: "is damaged or missing" for file in files if file not in self.deleted}
        for file, checksum in self.checksums.items():
            try:
                with (self.series.runs / file).open("rb") as content:
                    if hashlib.file_digest(content, "sha256").hexdigest() != checksum:
                        problems[file] = "does not match its checksum"
            except FileNotFoundError:
                problems[file] = "is missing"
        # A step that is gone took its list of files along, but left a gap in the numbers.
        present = {step.partition("-")[0] for step in self.steps}
        lost = {file for file in self.users() if file.partition("-")[0] not in present}
        problems |= dict.fromkeys(sorted(lost), "is missing, with its whole folder")
        explained = present | self.deleted | {file.partition("-")[0] for file in lost}
        numbers = (f"{number:08d}" for number in range(1, int(max(present, default=0))))
        gone = (number for number in numbers if number not in explained)
        return problems | dict.fromkeys(gone, "is the number of a step whose folder is missing")

    def users(self) -> dict[str, str | None]:
        """Each file that is current, with its chain; the bars have none."""
        state = self.manifests[max(self.manifests)].state if self.manifests else EMPTY
        users: dict[str, str | None] = dict.fromkeys(piece.file for piece in state.bars)
        for name, chain in [*state.chains.items(), *state.unfinished.items()]:
            users |= dict.fromkeys(chain.files, name)
            try:
                maps = map_files(self.series, chain.days)
            except StoreError:  # then any of the chain's maps may be current
                maps = {f"{step}/maps.parquet" for step in self.steps_of(name)}
            users |= dict.fromkeys(maps, name)
        return users

    def superseded_files(self) -> set[str]:
        """Those of steps with no current snapshot, less what other steps' tables are made of."""
        current = self.users()
        needed = set(current)
        # A symbol that was removed needs none of the files that it had by then.
        removed = max((step for step, r in self.manifests.items() if not r.state.bars), default="")
        candidates = {file for file in self.checksums if file < removed}
        for step, manifest in self.manifests.items():
            if manifest.action.chain is None:
                continue
            if f"{step}/maps.parquet" in current:
                state = manifest.state
                needed |= (state.chains | state.unfinished)[manifest.action.chain].files
            else:
                candidates |= {f"{step}/{name}" for name in manifest.checksums}
        return (candidates - needed) & self.checksums.keys()


def find_damage(inventory: Inventory) -> list[str]:
    """Each damaged file, with its remedy."""
    series, users = inventory.series, inventory.users()
    where = f"--symbol {shlex.quote(series.symbol)} --store {shlex.quote(str(series.store.root))}"
    last_step = inventory.steps[-1]
    found = []
    for file, problem in inventory.damaged_files().items():
        if file == f"{last_step}/{MANIFEST}":
            way = f"delete the folder {series.runs / last_step} and repeat the last run"
        elif file not in users:
            way = f"let it go with `kohmap prune {where}`: nothing current needs it"
        elif users[file] is None:
            way = f"run `kohmap ingest FILE --replace {where}` on the whole history, then prune"
        else:
            way = (
                f"run `kohmap backfill --rebuild {where}` with the --config of the chain "
                f"{users[file]!r}, then prune"
            )
        found.append(f"{series.runs / file} {problem}. Restore it from a backup, or {way}.")
    return found


@dataclass(frozen=True)
class Pruning:
    """What `prune` would delete of one symbol."""

    series: SeriesStore
    files: tuple[str, ...]
    size: int

    def __str__(self) -> str:
        runs = ", ".join(map(str, sorted({run_of(file) for file in self.files if "/" in file})))
        if not runs:
            return f"{self.series.symbol}: {len(self.files):,} missing step(s) will be written off."
        return (
            f"{self.series.symbol}: {len(self.files):,} superseded files will go "
            f"({self.size / 1e6:,.1f} MB), from run(s) {runs}. --run will no longer read them."
        )

    @classmethod
    def plan(cls, series: SeriesStore, chain: str | None) -> "Pruning":
        """Of one chain, or of all. Damaged files go too, if nothing current needs them."""
        series.state()  # without the last manifest, nobody can say what is current
        inventory = Inventory(series)
        files = inventory.superseded_files() | (
            inventory.damaged_files().keys() - inventory.users().keys()
        )
        files |= set(_existing(series, inventory.deleted))  # left by a prune that was stopped
        if chain is not None:
            steps = inventory.steps_of(chain)
            files = {file for file in files if file.partition("/")[0] in steps}
        size = sum((series.runs / file).stat().st_size for file in _existing(series, files))
        return cls(series, tuple(sorted(files)), size)

    def carry_out(self) -> None:
        """The step that lists the files comes first, so that none is ever missing unexplained."""
        with drafting(self.series) as draft:
            # A run may have come between the plan and the lock.
            files = tuple(sorted(set(self.files) - Inventory(self.series).users().keys()))
            action = Action("prune", f"{len(files):,} superseded files deleted", deleted=files)
            draft.commit(action, draft.before)
        for file in files:
            (self.series.runs / file).unlink(missing_ok=True)


def _existing(series: SeriesStore, files: Iterable[str]) -> list[str]:
    return [file for file in files if (series.runs / file).exists()]
