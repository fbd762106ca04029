"""A golden set, unpacked: a broker's data, state folders, an archive and tables, with the program
and the headers of the release that wrote them."""

import json
import lzma
import re
import tarfile
import threading
from contextlib import chdir, contextmanager
from pathlib import Path

from brokers import Kafka
from nodes import run_program, set_flags
from toolchain import ROOT, run
from topics import Topics

GOLDEN = ROOT / "tests/golden"
RELEASES = sorted(
    (path.parent.name for path in GOLDEN.glob("*/files.tar.xz")),
    key=lambda name: [int(part) for part in name.split(".")],
)
# Tables and events hold their URLs. This one names no machine's folder, and moves with the set.
HERE = "/proc/self/cwd"
LAKE = f"file://{HERE}/lake"
BROKER_SETTINGS = {
    "log.retention.ms": -1,
    "offsets.retention.minutes": 2**31 - 1,
    "log.segment.delete.delay.ms": 0,
    "log.index.size.max.bytes": 4096,
    "metadata.max.idle.interval.ms": 0,
}


def this_release():
    return re.search(r'LEAT_VERSION "(.*)"', (ROOT / "include/leat/api.h").read_text())[1]


def recorded(release, name):
    return json.loads(lzma.decompress((GOLDEN / release / f"{name}.json.xz").read_bytes()))


def members(release, name="files.tar.xz"):
    """Each file's bytes, by its name."""
    with tarfile.open(GOLDEN / release / name) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}


def build_program(folder, name, bin_dir):
    """The set's program, compiled with the set's headers and linked with today's library."""
    build, program = bin_dir.parent, folder.parent / name
    sanitizers = re.search(r"^LEAT_SANITIZE:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)
    options = run("pkg-config", "--libs-only-other", build / "leat.pc").split()
    options += [f"-fsanitize={sanitizers[1]}"] if sanitizers[1] else []
    library = build / "lib/libleat.so"
    # A sanitizer would otherwise load the system's libstdc++, which may be too old for RocksDB.
    paths = re.findall(r"R(?:UN)?PATH +(\S+)", run("objdump", "-p", library))
    options += [f"-Wl,-rpath,{path}" for path in (library.parent, *paths)]
    source = [f"-I{folder}/program", folder / f"program/{name}.c", library]
    run("gcc", "-std=c11", *source, *options, "-o", program)
    return program


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until_settled(node):
    def is_settled():
        answer = node.get("/readyz?caught_up")
        roles = {task["role"] for task in node.tasks().values()}
        return answer and answer.status == 200 and roles == {"active"}

    node.wait(is_settled, "every task to start")
    return node


class Application:
    """Its commands return what they print."""

    adding = threading.Lock()  # Applications may run side by side.

    def __init__(self, name, program, bin_dir, nodes):
        self.name, self.program, self.bin_dir, self.nodes = name, program, bin_dir, nodes
        self.environment = {"LEAT_TEST_MINOR": "1"} if name == "minor" else {}
        self.settings = {
            "application.id": name,
            "state.dir": f"{HERE}/state",
            "return.wait.ms": 0,
        }
        if name == "elder":
            self.settings |= {
                "archive.url": f"file://{HERE}/archive",
                "lake.url": LAKE,
                "lake.commit.interval.ms": 1000,
            }

    def node(self, settings=None):
        with self.adding:
            return self.nodes.add(self.program, self.settings | (settings or {}), self.environment)

    def run_to_the_end(self, settings=None, status=0):
        """Returns the log."""
        node = self.node(settings).start(arguments=["--until", "end"])
        assert node.wait_for_exit() == status
        return node.log

    def own(self, *words, status=0, environment=None):
        return self._run(self.program, words, status, self.environment | (environment or {}))

    def leat(self, *words, status=0, environment=None):
        return self._run(self.bin_dir / "leat", words, status, environment)

    def _run(self, program, words, status, environment):
        words = [*words, *set_flags(self.settings)]
        return run_program(program, *words, status=status, environment=environment).stdout.decode()


class Site:
    """The applications of the set in `folder`, which must be the working directory."""

    ARCHIVE, PROGRAM, NAMES = "files.tar.xz", "elder", ("elder", "minor")

    def __init__(self, folder, bin_dir, nodes):
        self.folder, self.bin_dir = Path(folder), bin_dir
        program = build_program(self.folder, self.PROGRAM, bin_dir)
        self.applications = [Application(name, program, bin_dir, nodes) for name in self.NAMES]
        vars(self).update(zip(self.NAMES, self.applications, strict=True))

    @contextmanager
    def broker(self, settings=None):
        """Gives the set's topics. The broker stops cleanly only if the caller stops it."""
        settings = BROKER_SETTINGS | (settings or {})
        with Kafka(self.folder / "kafka", settings=settings) as self.kafka:
            for application in self.applications:
                application.settings["bootstrap.servers"] = self.kafka.bootstrap
            topics = Topics(self.kafka.bootstrap)
            try:
                yield topics
            finally:
                topics.close()


@contextmanager
def unpacked(release, folder, bin_dir, nodes, kind=Site):
    folder.mkdir(parents=True)
    run("tar", "-xJf", GOLDEN / release / kind.ARCHIVE, "--no-same-owner", "-C", folder)
    with chdir(folder):
        yield kind(folder, bin_dir, nodes)
