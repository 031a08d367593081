"""Jobs, results and edits in SQLite, with each job's audio in a file beside it."""

import json
import os
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

from filelock import FileLock, Timeout

from earwitness.errors import InputError
from earwitness.outputs import atomic_write, forced
from earwitness.service.paragraphs import Paragraph
from earwitness.transcripts.timed import Word

FORMAT_VERSION = 1
type State = Literal["queued", "running", "listening", "done", "failed", "cancelled"]
UNFINISHED = ("queued", "running", "listening")

_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL,
    seconds REAL NOT NULL, language TEXT, prompt TEXT, model TEXT NOT NULL, error TEXT,
    notes TEXT NOT NULL, revision INTEGER NOT NULL
);
CREATE TABLE paragraphs (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, number INTEGER NOT NULL, heard TEXT NOT NULL,
    text TEXT NOT NULL, speaker TEXT, revision INTEGER NOT NULL, PRIMARY KEY (job, number)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class StoredJob:
    id: str
    name: str
    created: float  # seconds since 1970
    state: State
    seconds: float  # of audio
    language: str | None
    prompt: str | None
    model: str
    error: str | None = None
    notes: str = ""  # a line for each thing that was left out or assumed
    revision: int = 0  # rises whenever its text changes


class MissingError(LookupError):
    """No such job or paragraph."""


class ConflictError(Exception):
    """The request rests on a state that has changed."""


def _flush(path: Path) -> None:
    """SQLite's commits survive a power cut, so the files that they name must too."""
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


class Store:
    def __init__(self, folder: Path) -> None:
        self._audio, self.incoming, database = folder / "audio", folder / "incoming", folder / "jobs.sqlite"
        if not database.exists() and folder.exists() and any(p.name != "lock" for p in folder.iterdir()):
            raise InputError(f"{folder}: holds other work; give `data` a new or empty folder")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._owner, self._turn = FileLock(folder / "lock", thread_local=False), threading.RLock()
        try:
            self._owner.acquire(timeout=0)
            self._db = sqlite3.connect(database, check_same_thread=False)
            self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{database}: its format is newer than this release's; upgrade Earwitness")
            if not version:
                self._db.executescript(_SCHEMA)
            known = {job.id for job in self.jobs()}
        except Timeout as error:
            raise InputError(
                f"{folder}: another server is using it; stop that, or give another `data`"
            ) from error
        except sqlite3.Error as error:
            raise InputError(f"{database}: cannot be opened ({error}); restore it from a copy") from error
        shutil.rmtree(self.incoming, ignore_errors=True)
        self.incoming.mkdir()
        self._audio.mkdir(exist_ok=True)
        for path in self._audio.iterdir():  # what a crash left of an upload or a deletion
            if path.suffix in (".upload", ".pcm", ".flac", ".part") and path.stem not in known:
                path.unlink()

    def close(self) -> None:
        with self._turn:
            self._db.close()
        self._owner.release()

    def file(self, job: str, kind: Literal["upload", "pcm", "flac"]) -> Path:
        """The recording as it came, a dictation's samples so far, or the copy that the page plays."""
        return forced(self._audio / f"{job}.{kind}")

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn, self._db:
                yield self._db
        except sqlite3.OperationalError as error:
            raise OSError(str(error)) from error

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._turn:
            return self._db.execute(query, values).fetchall()

    def keep(self, upload: BinaryIO) -> str:
        """Store an upload, and return the id that its job will have."""
        with atomic_write(path := self.file(job := new_id(), "upload")) as stream:
            shutil.copyfileobj(upload, stream)
        _flush(path)
        return job

    def add(self, id: str, name: str, state: State, seconds: float, *settings: Any) -> StoredJob:
        job = StoredJob(id, name, time.time(), state, seconds, *settings)
        with self._change() as db:
            db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(job))
        return job

    def jobs(self) -> list[StoredJob]:
        """Newest first."""
        return [StoredJob(*row) for row in self._rows("SELECT * FROM jobs ORDER BY created DESC")]

    def job(self, id: str) -> StoredJob:
        if not (rows := self._rows("SELECT * FROM jobs WHERE id = ?", id)):
            raise MissingError("there is no such job; it may have been deleted")
        return StoredJob(*rows[0])

    def update(self, id: str, paragraphs: Sequence[Paragraph] = (), first: int = 0, **fields: object) -> None:
        """Set an unfinished job's fields, and its paragraphs from number `first`, all or nothing."""
        if fields.get("state") == "done" and self.file(id, "flac").exists():
            _flush(self.file(id, "flac"))
        with self._change() as db:
            if self.job(id).state not in UNFINISHED:
                return
            names = "".join(f"{name} = ?, " for name in fields)
            db.execute(
                f"UPDATE jobs SET {names} revision = revision + ? WHERE id = ?",
                (*fields.values(), bool(paragraphs), id),
            )
            rows = (
                (id, number, json.dumps(list(map(astuple, each.heard))), each.text, each.speaker)
                for number, each in enumerate(paragraphs, first)
            )
            db.executemany("INSERT OR REPLACE INTO paragraphs VALUES (?, ?, ?, ?, ?, 0)", rows)

    def requeue(self, id: str) -> None:
        with self._change() as db:
            db.execute("UPDATE jobs SET state = 'queued', error = NULL WHERE id = ?", (id,))

    def paragraphs(self, id: str, first: int = 0, count: int = -1) -> list[Paragraph]:
        query = "SELECT heard, text, speaker, revision FROM paragraphs WHERE job = ? AND number >= ?"
        return [
            Paragraph(tuple(Word(*word) for word in json.loads(heard)), *rest)
            for heard, *rest in self._rows(f"{query} ORDER BY number LIMIT ?", id, first, count)
        ]

    @contextmanager
    def _edit(self, id: str) -> Iterator[sqlite3.Connection]:
        with self._change() as db:
            if self.job(id).state in UNFINISHED:
                raise ConflictError("this job is not finished; correct it when it is")
            yield db
            db.execute("UPDATE jobs SET revision = revision + 1 WHERE id = ?", (id,))

    def correct(self, id: str, number: int, text: str, revision: int) -> Paragraph:
        """`revision` is the one that the editor last saw, so nobody's change is overwritten unseen."""
        with self._edit(id) as db:
            if not (found := self.paragraphs(id, number, 1)):
                raise MissingError("there is no such paragraph")
            if found[0].text != text:  # or it is a retry of a save whose answer was lost
                if found[0].revision != revision:
                    raise ConflictError("this paragraph was changed elsewhere; fetch it, and edit that")
                query = "UPDATE paragraphs SET text = ?, revision = ? WHERE job = ? AND number = ?"
                db.execute(query, (text, revision + 1, id, number))
            return self.paragraphs(id, number, 1)[0]

    def rename(self, id: str, old: str | None, new: str | None, number: int | None) -> None:
        """In one paragraph, or in all of that speaker's."""
        with self._edit(id) as db:
            query = "UPDATE paragraphs SET speaker = ? WHERE job = ? AND speaker IS ?"
            query += " AND number = coalesce(?, number)"
            if not db.execute(query, (new, id, old, number)).rowcount:
                raise ConflictError("this speaker was renamed elsewhere; look at the transcript again")

    def delete(self, id: str) -> None:
        """The audio goes first: on a full disk, that makes the room that SQLite needs."""
        self.discard(id)
        with self._change() as db:
            db.execute("DELETE FROM jobs WHERE id = ?", (id,))

    def discard(self, id: str) -> None:
        for kind in ("upload", "pcm", "flac"):
            self.file(id, kind).unlink(missing_ok=True)


def new_id() -> str:
    return secrets.token_hex(12)
