"""What the tests of gc, verify and savepoints share. It needs no pytest."""

import json
import re
import threading
import time
from pathlib import Path

DATA_FILE = re.compile(r"(?!\.hoodie/|metadata/|_delta_log/).*(\.parquet|\.log\.\d+_[\d-]+)")
COMMIT_FILE = re.compile(r"\.hoodie/(\d+)\.(?:delta|replace)?commit")
DELETES = ".hoodie/.leat/deletes/"
CHECKPOINTS = ".hoodie/.leat/inventory/"


def run_json(leat, *words, env=None, status=0):
    done = leat.run(*words, "--json", env=env)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


def gc(leat, table, *words, env=None):
    """With no grace, unless `words` give one. By name: each spare file's kind and fate."""
    grace = [] if "--grace" in words else ["--grace", "0"]
    answer = run_json(leat, "gc", table, *grace, *words, env=env)
    return {each["name"]: (each["kind"], each["fate"]) for each in answer["files"]}


def findings(leat, table, *words, env=None):
    """What verify finds, as (level, kind, object)."""
    done = leat.run("verify", table, "--json", *words, env=env)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)["findings"]
    faults = [each for each in found if each["level"] == "fault"]
    assert done.returncode == bool(faults), done.stderr
    assert all(each["fix"] for each in faults), faults
    return {(each["level"], each["kind"], each["object"]) for each in found}


def names_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)) for path in paths}


def orphans(names, get):
    """The objects that a table at rest with no savepoint should not have. It is worked out from
    the commits and the checkpoint, with none of leat's code. `get` gives an object's bytes."""
    instants = {match[1]: match[0] for match in map(COMMIT_FILE.fullmatch, names) if match}
    commits = {instant: json.loads(get(name)) for instant, name in sorted(instants.items())}
    earliest = commits[max(commits)]["extraMetadata"].get("leat.earliest", "")
    kept = set()
    checkpoints = sorted(name for name in names if name.startswith(CHECKPOINTS))
    for name in checkpoints[-1:]:
        lines = map(json.loads, get(name).splitlines()[1:])
        kept |= {line["path"] for line in lines if line.get("removed", earliest) >= earliest}
    for instant, commit in commits.items():
        notes = commit["extraMetadata"]
        lists = [
            *commit["partitionToWriteStats"].values(),
            json.loads(notes.get("leat.hidden", "[]")),
        ]
        kept |= {stat["path"] for stats in lists for stat in stats}
        if instant < earliest:
            kept -= set(json.loads(notes.get("leat.superseded", "[]")))
    assert kept <= set(names), "files are missing"

    def is_orphan(name):
        if match := re.match(r"\.hoodie/(\d+)\.(\w+)", name):
            return match[1] < earliest or (match[2] != "clean" and match[1] not in commits)
        is_data = DATA_FILE.fullmatch(name) or name.startswith(DELETES)
        is_spent = name.startswith((".hoodie/.temp/", ".leat-staging/")) or name in checkpoints[:-1]
        return is_spent or (is_data and name not in kept)

    return sorted(filter(is_orphan, names))


def orphans_in(folder):
    return orphans(names_in(folder), lambda name: (folder / name).read_bytes())


class Looping:
    """For `with`: calls `step` again and again in a thread, and passes on its failure."""

    def __init__(self, step, pause_s=0):
        self.step, self.pause_s = step, pause_s
        self.turns = 0
        self.failure = None
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._run)

    def _run(self):
        try:
            while not self.done.wait(self.pause_s):
                self.step()
                self.turns += 1
        except BaseException as failure:
            self.failure = failure

    def has_made(self, turns):
        return self.failure or self.turns >= turns

    def wait_for(self, turns):
        while not self.has_made(turns):
            time.sleep(0.01)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()
        if self.failure:
            raise self.failure
