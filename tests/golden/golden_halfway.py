"""The part of a golden set in which operators' commands have stopped halfway, each in an
application of its own. Old sets were made from this input, so it cannot change."""

from pathlib import Path

from golden_input import event
from golden_make import elsewhere, stop_the_broker
from golden_sets import LAKE, Site


def note(key, number):
    return event(key, {"id": number}, number) | {"partition": ord(key[0]) % 2}


FIRST = [note("abcde"[number % 5], number) for number in range(20)]
MORE = [note("abcdef"[number % 6], number) for number in range(20, 30)]
SEEDS = [note(key, -1) for key in "abz"]

FAULTY = {"GOLDEN_FAULTY": "1"}
FILL = ["backfill", "--store", "texts", "--yes"]
OVERWRITE = ["backfill", "--table", "rows", "--partition", "*", "--yes"]
CLONE = ["clone", "--from", "filled", "--yes"]


class Halfway(Site):
    ARCHIVE, PROGRAM = "halfway.tar.xz", "halfway"
    NAMES = ("imported", "cloned", "filled", "overwritten", "released")

    def __init__(self, folder, bin_dir, nodes):
        super().__init__(folder, bin_dir, nodes)
        for each in (self.overwritten, self.released):
            Path("lake", each.name).mkdir(parents=True, exist_ok=True)
            each.settings |= {"lake.url": f"{LAKE}/{each.name}", "lake.commit.interval.ms": 1000}


def make(site, spare):
    def kill(application, words, point):
        variables = {"GOLDEN_DIE_IN": point, "TMPDIR": str(spare)}
        application.own(*words, status=9, environment=variables)

    with elsewhere(spare), site.broker() as topics:
        for topic, partitions in ("notes", 2), ("seeds", 2), ("drafts", 1):
            topics.create(topic, partitions)
        topics.write("notes", FIRST)
        topics.write("seeds", SEEDS)
        # These fill more than one of an import's transactions.
        drafts = [event(f"{letter}-draft", "x" * 800_000, 0) for letter in "abcdefghijkl"]
        topics.write("drafts", [*drafts, event("last", "", 0)], {"compression.type": "zstd"})
        kill(site.imported, ["import", "--topic", "texts=drafts", "--yes"], "import")
        topics.delete("drafts")

        for application in (site.filled, site.overwritten, site.released):
            application.environment = FAULTY
            application.run_to_the_end()
            application.environment = {}
        site.cloned.own(*CLONE)
        kill(site.filled, FILL, "second task")
        kill(site.overwritten, OVERWRITE, "close")
        site.released.leat("reset", "released", "--lake", "overwrite", "--yes")
        return stop_the_broker(site, topics)
