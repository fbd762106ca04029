"""A reader that polls customer360's tables while they are written, and a collector."""

import itertools

import pyarrow
from lakes import rows_written, visible
from readers import Leat, Query, ordered
from upkeep import Looping, findings, gc, orphans

PAUSE_S = 2
COMMIT_TIME = "_hoodie_commit_time"


class Witness(Looping):
    """For `with`. It fails unless each snapshot is of whole commits, which never change later."""

    def __init__(self, app):
        super().__init__(self.look, PAUSE_S)
        self.app = app
        self.written = {}  # By commit of `sales`, the rows that its statistics add up to.
        self.totals = {}  # Likewise, those of its rows in the last snapshot.
        self.profiles = {}  # By commit of `profiles`, a snapshot that has not been read again.
        self.seen = {"sales": set(), "profiles": set()}
        self.readers = itertools.cycle(app.readers)

    def __exit__(self, kind, *rest):
        super().__exit__(kind, *rest)
        if not kind:
            self.look()

    def look(self):
        self.look_at_sales()
        self.look_at_profiles(next(self.readers))

    def note_commits(self):
        for instant, name in self.app.sales.commit_files().items():
            if instant not in self.written:
                self.written[instant] = rows_written(self.app.sales.commit(name))
        return {instant for instant, rows in self.written.items() if rows}

    def look_at_sales(self):
        if not (before := self.note_commits()):
            return
        rows = pyarrow.Table.from_batches(self.app.sales.batches())
        sums = [([], "count_all"), ("quantity", "sum"), ("unit_price", "sum"), ("time", "max")]
        groups = rows.group_by(COMMIT_TIME).aggregate(sums).to_pylist()
        totals = {group[COMMIT_TIME]: group for group in groups}
        commits = {instant for instant in self.note_commits() if instant <= max(totals)}
        assert before <= commits
        counts = {instant: group["count_all"] for instant, group in totals.items()}
        assert counts == {instant: self.written[instant] for instant in commits}
        assert {instant: totals.get(instant) for instant in self.totals} == self.totals
        self.totals = totals
        self.seen["sales"].add(max(totals))

    def look_at_profiles(self, reader):
        table = self.app.profiles
        while self.profiles:
            instant, earlier = self.profiles.popitem()
            again = table.read(reader, Query(as_of=instant))
            assert ordered(map(visible, again)) == earlier, f"{reader.name} as of {instant}"
        if table.commit_files() and (rows := table.read(reader, Query(meta=True))):
            instant = max(row[COMMIT_TIME] for row in rows)
            self.profiles[instant] = ordered(map(visible, rows))
            self.seen["profiles"].add(instant)


class Collector(Looping):
    """For `with`. It runs `leat lake gc` with no grace, and fails if `verify` finds a fault."""

    def __init__(self, app, bin_dir):
        super().__init__(self.collect, PAUSE_S / 2)
        self.leat = Leat(bin_dir)
        self.tables = app.sales, app.profiles

    def collect(self):
        for table in filter(lambda each: each.commit_files(), self.tables):
            gc(self.leat, table.url, "--yes", env=table.env)
            found = findings(self.leat, table.url, "--quick", env=table.env)
            assert all(level == "note" for level, _, _ in found), found

    def check_at_rest(self):
        self.collect()
        for table in self.tables:
            assert findings(self.leat, table.url, env=table.env) == set()
            assert orphans(table.names(), table.get) == []
