"""Finds damaged files, and deletes superseded ones."""

import hashlib
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kohmap.errors import StoreError

from .draft import drafting
from .layout import MANIFEST, SeriesStore, run_of
from .manifest import EMPTY, Action, Manifest
from .maps import map_files


@dataclass(frozen=True)
class Damage:
    path: Path
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path} {self.problem}. {self.remedy}"


@dataclass(frozen=True)
class Inventory:
    """A symbol's steps and files at one moment."""

    series: SeriesStore
    manifests: dict[str, Manifest | None]
    """By step; None where the manifest is damaged."""

    @classmethod
    def of(cls, series: SeriesStore) -> "Inventory":
        manifests: dict[str, Manifest | None] = dict.fromkeys(series.steps())
        for step in manifests:
            with suppress(StoreError):
                manifests[step] = series.manifest(step)
        return cls(series, manifests)

    @property
    def deleted(self) -> set[str]:
        return {file for manifest in self._intact().values() for file in manifest.action.deleted}

    @property
    def checksums(self) -> dict[str, str]:
        """Of every file that should exist."""
        deleted = self.deleted
        return {
            f"{step}/{name}": checksum
            for step, manifest in self._intact().items()
            for name, checksum in manifest.checksums.items()
            if f"{step}/{name}" not in deleted
        }

    def damaged_files(self) -> dict[str, str]:
        """What is wrong with each."""
        deleted = self.deleted
        files = (
            f"{step}/{MANIFEST}" for step, manifest in self.manifests.items() if manifest is None
        )
        problems = {file: "is damaged or missing" for file in files if file not in deleted}
        for file, checksum in self.checksums.items():
            try:
                with (self.series.runs / file).open("rb") as content:
                    if hashlib.file_digest(content, "sha256").hexdigest() != checksum:
                        problems[file] = "does not match its checksum"
            except FileNotFoundError:
                problems[file] = "is missing"
        # A step that is gone took its list of files along, but left a gap in the numbers.
        present = {step.partition("-")[0] for step in self.manifests}
        lost = {file for file in self.users() if file.partition("-")[0] not in present}
        problems |= dict.fromkeys(sorted(lost), "is missing, with its whole folder")
        explained = present | deleted | {file.partition("-")[0] for file in lost}
        numbers = (f"{number:08d}" for number in range(1, int(max(present, default=0))))
        gone = (number for number in numbers if number not in explained)
        return problems | dict.fromkeys(gone, "is the number of a step whose folder is missing")

    def users(self) -> dict[str, str | None]:
        """Each file that is current, with its chain; the bars have none."""
        state = next(reversed(self._intact().values())).state if self._intact() else EMPTY
        users: dict[str, str | None] = dict.fromkeys(piece.file for piece in state.bars)
        for name, chain in [*state.chains.items(), *state.unfinished.items()]:
            users |= dict.fromkeys(chain.files, name)
            try:
                maps = map_files(self.series, chain.days)
            except StoreError:  # then any of the chain's maps may be current
                steps = (step for step, r in self._intact().items() if r.action.chain == name)
                maps = {f"{step}/maps.parquet" for step in steps}
            users |= dict.fromkeys(maps, name)
        return users

    def superseded_files(self) -> set[str]:
        """Those of steps with no current snapshot, less what other steps' tables are made of."""
        current = self.users()
        needed = set(current)
        # A symbol that was removed needs none of the files that it had by then.
        removed = max((step for step, r in self._intact().items() if not r.state.bars), default="")
        candidates = {file for file in self.checksums if file < removed}
        for step, manifest in self._intact().items():
            if manifest.action.chain is None:
                continue
            if f"{step}/maps.parquet" in current:
                state = manifest.state
                needed |= (state.chains | state.unfinished)[manifest.action.chain].files
            else:
                candidates |= {f"{step}/{name}" for name in manifest.checksums}
        return (candidates - needed) & self.checksums.keys()

    def _intact(self) -> dict[str, Manifest]:
        return {step: manifest for step, manifest in self.manifests.items() if manifest}


def find_damage(inventory: Inventory) -> list[Damage]:
    series, users = inventory.series, inventory.users()
    where = f"--symbol {shlex.quote(series.symbol)} --store {shlex.quote(str(series.store.root))}"
    last_step = next(reversed(inventory.manifests))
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
        found.append(Damage(series.runs / file, problem, f"Restore it from a backup, or {way}."))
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
        inventory = Inventory.of(series)
        files = inventory.superseded_files() | (
            inventory.damaged_files().keys() - inventory.users().keys()
        )
        files |= set(_existing(series, inventory.deleted))  # left by a prune that was stopped
        if chain is not None:
            steps = {
                step for step, r in inventory.manifests.items() if r and r.action.chain == chain
            }
            files = {file for file in files if file.partition("/")[0] in steps}
        size = sum((series.runs / file).stat().st_size for file in _existing(series, files))
        return cls(series, tuple(sorted(files)), size)

    def carry_out(self) -> None:
        """The step that lists the files comes first, so that none is ever missing unexplained."""
        if not self.files:
            return
        with drafting(self.series) as draft:
            # A run may have come between the plan and the lock.
            files = tuple(sorted(set(self.files) - Inventory.of(self.series).users().keys()))
            action = Action("prune", f"{len(files):,} superseded files deleted", deleted=files)
            draft.commit(action, draft.before)
        for file in files:
            (self.series.runs / file).unlink(missing_ok=True)


def _existing(series: SeriesStore, files: Iterable[str]) -> list[str]:
    return [file for file in files if (series.runs / file).exists()]
