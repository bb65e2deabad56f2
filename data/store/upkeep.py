"""Finds damaged files, and deletes superseded ones."""

import hashlib
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kohmap.errors import StoreError

from .archive import RECORD, Archive, run_of
from .draft import drafting
from .maps import map_files
from .records import EMPTY, Action, Record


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

    archive: Archive
    records: dict[str, Record | None]
    """By step; None where the record is damaged."""

    @classmethod
    def of(cls, archive: Archive) -> "Inventory":
        records: dict[str, Record | None] = dict.fromkeys(archive.steps())
        for step in records:
            with suppress(StoreError):
                records[step] = archive.record(step)
        return cls(archive, records)

    @property
    def deleted(self) -> set[str]:
        return {file for record in self._intact().values() for file in record.action.deleted}

    @property
    def checksums(self) -> dict[str, str]:
        """Of every file that should exist."""
        deleted = self.deleted
        return {
            f"{step}/{name}": checksum
            for step, record in self._intact().items()
            for name, checksum in record.checksums.items()
            if f"{step}/{name}" not in deleted
        }

    def damaged_files(self) -> dict[str, str]:
        """What is wrong with each."""
        deleted = self.deleted
        files = (f"{step}/{RECORD}" for step, record in self.records.items() if record is None)
        problems = {file: "is damaged or missing" for file in files if file not in deleted}
        for file, checksum in self.checksums.items():
            try:
                with (self.archive.runs / file).open("rb") as content:
                    if hashlib.file_digest(content, "sha256").hexdigest() != checksum:
                        problems[file] = "does not match its checksum"
            except FileNotFoundError:
                problems[file] = "is missing"
        # A step that is gone took its list of files along, but left a gap in the numbers.
        present = {step.partition("-")[0] for step in self.records}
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
        for name, chain in state.chains.items():
            users |= dict.fromkeys(chain.files, name)
            try:
                maps = map_files(self.archive, chain.days)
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
        for step, record in self._intact().items():
            if record.action.chain is None:
                continue
            if f"{step}/maps.parquet" in current:
                needed |= record.state.chains[record.action.chain].files
            else:
                candidates |= {f"{step}/{name}" for name in record.checksums}
        return (candidates - needed) & self.checksums.keys()

    def _intact(self) -> dict[str, Record]:
        return {step: record for step, record in self.records.items() if record}


def find_damage(inventory: Inventory) -> list[Damage]:
    archive, users = inventory.archive, inventory.users()
    where = f"--symbol {shlex.quote(archive.symbol)} --store {shlex.quote(str(archive.store.root))}"
    last_step = next(reversed(inventory.records))
    found = []
    for file, problem in inventory.damaged_files().items():
        if file == f"{last_step}/{RECORD}":
            way = f"delete the folder {archive.runs / last_step} and repeat the last run"
        elif file not in users:
            way = f"let it go with `kohmap prune {where}`: nothing current needs it"
        elif users[file] is None:
            way = f"run `kohmap ingest FILE --replace {where}` on the whole history, then prune"
        else:
            way = (
                f"run `kohmap backfill --rebuild {where}` with the --config of the chain "
                f"{users[file]!r}, then prune"
            )
        found.append(Damage(archive.runs / file, problem, f"Restore it from a backup, or {way}."))
    return found


@dataclass(frozen=True)
class Pruning:
    """What `prune` would delete of one symbol."""

    archive: Archive
    files: tuple[str, ...]
    size: int

    def __str__(self) -> str:
        runs = ", ".join(map(str, sorted({run_of(file) for file in self.files if "/" in file})))
        if not runs:
            return (
                f"{self.archive.symbol}: {len(self.files):,} missing step(s) will be written off."
            )
        return (
            f"{self.archive.symbol}: {len(self.files):,} superseded files will go "
            f"({self.size / 1e6:,.1f} MB), from run(s) {runs}. --run will no longer read them."
        )

    @classmethod
    def plan(cls, archive: Archive, chain: str | None) -> "Pruning":
        """Of one chain, or of all. Damaged files go too, if nothing current needs them."""
        archive.state()  # without the last record, nobody can say what is current
        inventory = Inventory.of(archive)
        files = inventory.superseded_files() | (
            inventory.damaged_files().keys() - inventory.users().keys()
        )
        files |= set(_existing(archive, inventory.deleted))  # left by a prune that was stopped
        if chain is not None:
            steps = {step for step, r in inventory.records.items() if r and r.action.chain == chain}
            files = {file for file in files if file.partition("/")[0] in steps}
        size = sum((archive.runs / file).stat().st_size for file in _existing(archive, files))
        return cls(archive, tuple(sorted(files)), size)

    def carry_out(self) -> None:
        """The step that lists the files comes first, so that none is ever missing unexplained."""
        if not self.files:
            return
        with drafting(self.archive) as draft:
            # A run may have come between the plan and the lock.
            files = tuple(sorted(set(self.files) - Inventory.of(self.archive).users().keys()))
            action = Action("prune", f"{len(files):,} superseded files deleted", deleted=files)
            draft.commit(action, draft.before)
        for file in files:
            (self.archive.runs / file).unlink(missing_ok=True)


def _existing(archive: Archive, files: Iterable[str]) -> list[str]:
    return [file for file in files if (archive.runs / file).exists()]
