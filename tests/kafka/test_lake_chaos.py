"""The faults of test_chaos.py and those of S3, while customer360 writes its tables to a bucket
and `leat lake gc` runs beside it."""

import random
import signal
import threading
import time

import pytest
from clusters import flowing
from lake_witness import Collector, Witness
from lakes import Customer360WithLake, trickling, whole_records
from profiles import RETAIL, generated_sales, retail_sales
from s3_proxy import cut_body, error, lose_answer
from test_chaos import SEED, Chaos


class LakeChaos(Chaos):
    @property
    def storage(self):
        return self.app.sales.bucket.proxy

    def wait_for_a_commit(self):
        before = max(self.app.sales.commit_files(), default="")
        self.cluster.wait(
            lambda: max(self.app.sales.commit_files(), default="") > before, "a commit"
        )

    def lose_the_bucket_and_a_disk(self):
        """The profiles go on meanwhile."""
        self.storage.down()
        time.sleep(3)
        self.wait_for_progress()
        self.wipe_a_disk()
        self.storage.up()

    def spoil_the_buckets_answers(self):
        faults = [
            self.storage.inject(
                lose_answer, 3, lambda request: "x-amz-copy-source" in request.headers
            ),
            self.storage.inject(lose_answer, 10, lambda request: request.method != "GET"),
            self.storage.inject(cut_body, 5, lambda request: request.method == "GET"),
            self.storage.inject(error(503, "SlowDown"), 10),
        ]
        self.cluster.wait(lambda: not any(fault.left for fault in faults), "the bad answers")
        self.kill()

    def let_a_publisher_come_back(self):
        """It is paused within a commit, and goes on after its successor has made later ones."""

        def is_publisher(node):
            return "lake.sales.publish-0" in node.tasks("active")

        def pause(request):
            victim.send(signal.SIGSTOP)
            held.set()
            woken.wait()
            return request.deliver()

        def copies_a_sale(request):
            return "x-amz-copy-source" in request.headers and "/sales/" in request.path

        victim = self.cluster.wait(lambda: next(filter(is_publisher, self.nodes), None), "it")
        held, woken = threading.Event(), threading.Event()
        self.storage.inject(pause, 1, copies_a_sale)
        try:
            self.cluster.wait(held.is_set, "a file to be published")
            self.cluster.members.remove(victim)
            self.carry_on()
            self.wait_for_a_commit()
            self.wait_for_a_commit()
        finally:
            woken.set()
        victim.send(signal.SIGCONT)
        self.cluster.members.append(victim)

    FAULTS = (
        *Chaos.NODE_FAULTS,
        Chaos.wipe_every_disk,
        lose_the_bucket_and_a_disk,
        spoil_the_buckets_answers,
        let_a_publisher_come_back,
    )


@pytest.mark.full
def test_tables_stay_exact(kafka, proxy, topics, nodes, release_bin_dir, s3):
    print(
        f"LEAT_TEST_SEED={SEED}, with {'the retail data' if RETAIL.exists() else 'made-up sales'}"
    )
    sales = retail_sales() if RETAIL.exists() else generated_sales(release_bin_dir, 200000)
    records = whole_records(sales)
    assert len(records) == (541909 if RETAIL.exists() else 200000)
    chance = random.Random(SEED)
    faults = chance.sample(LakeChaos.FAULTS, len(LakeChaos.FAULTS))
    app = Customer360WithLake(topics, nodes, release_bin_dir, s3)
    app.settings["lake.commit.interval.ms"] = 2000
    chaos = LakeChaos(app, "profiles", kafka, proxy, chance)
    collector = Collector(app, release_bin_dir)

    with collector:
        with Witness(app) as witness:
            for number, fault in enumerate(faults):
                start, end = (len(records) * n // len(faults) for n in (number, number + 1))
                share = records[start:end]
                with flowing(topics, "sales", trickling(share)):
                    chaos.wait_for_a_commit()
                    time.sleep(chance.uniform(0, 2))
                    print(time.strftime("%H:%M:%S", time.gmtime()), fault.__name__, flush=True)
                    fault(chaos)
                    chaos.cluster.settle().check_racks()
                topics.write("sales", share)
        assert all(len(commits) >= len(faults) // 2 for commits in witness.seen.values())
        app.check_lake(chaos.nodes, sales)
    assert collector.turns >= len(faults)

    witness.look_at_sales()
    app.check(chance.choice(chaos.nodes), sales.profiles)
    for node in chaos.nodes:
        chaos.cluster.stop(node)
    collector.check_at_rest()
