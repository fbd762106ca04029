"""The direct transport with brokers that throttle, move, or are behind the times."""

import contextlib
import struct
import time

import pytest
from platforms import Broker, platform_check
from proxy import ADD_PARTITIONS_TO_TXN, END_TXN, PRODUCE, TXN_OFFSET_COMMIT
from topics import unique
from waiting import wait_until

OFFSET_OUT_OF_RANGE, UNKNOWN_TOPIC, NOT_LEADER = 1, 3, 6
THROTTLE_MS = 60000
BEYOND_REQUEST_TIMEOUT_S = 4.5
RACK = "rack-of-the-reader"


@pytest.fixture
def topic(topics):
    name = unique("faults")
    topics.create(name)
    return name


@pytest.fixture
def write(topics, topic):
    """Appends ten records."""
    return lambda: topics.write(topic, [(b"key", b"value")] * 10)


@pytest.fixture
def new_broker(kafka, topic):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(Broker(kafka, topic))


@pytest.fixture
def start(bin_dir, topic, proxy, new_broker):
    """Starts `read` or `commit`, which ends before the proxies do. Gives a function that sends it
    an offset, and returns its answer."""
    with contextlib.ExitStack() as stack:

        def start(scenario, seed):
            variables = {"LEAT_TRANSPORT": "direct", "LEAT_RACK": RACK}
            program = stack.enter_context(
                platform_check(bin_dir, scenario, seed.bootstrap, topic, **variables)
            )

            def order(offset):
                program.stdin.write(f"{offset}\n")
                return program.stdout.readline().strip()

            return order

        yield start


def agree(brokers, leader, epoch):
    """From now on they all say so."""
    for broker in brokers.values():
        broker.view = lambda request: (brokers, leader, epoch)


def throttle(proxy, api_key, wait):
    """As a quota does: the first such request is answered at once, with a throttle time, and the
    next one on its connection is held back. `wait` returns whether it then goes through."""
    muted, throttled = set(), []

    def admit(request):
        if request.client in muted:
            muted.remove(request.client)
            return wait()
        if request.api_key == api_key and not throttled:
            body = bytearray(request.deliver()[8:])
            struct.pack_into(">i", body, len(body) - 5 if api_key == PRODUCE else 1, THROTTLE_MS)
            throttled.append(request)
            muted.add(request.client)
            request.answer(body)
        return True

    proxy.admit = admit
    return throttled


def test_a_quota_on_records_does_not_hold_up_their_commit(start, proxy, topics, topic):
    throttled = throttle(proxy, PRODUCE, lambda: False)
    assert start("commit", proxy)(1) == "done"
    assert throttled
    wait_until(lambda: len(topics.read(topic)) == 1, "the record")


@pytest.mark.full
@pytest.mark.parametrize("api_key", [PRODUCE, END_TXN])
def test_a_writer_waits_out_a_quota(start, proxy, api_key):
    waits = []

    def wait():
        waits.append(time.sleep(BEYOND_REQUEST_TIMEOUT_S))
        return True

    throttle(proxy, api_key, wait)
    commit = start("commit", proxy)
    assert [commit(1), commit(2)] == ["done", "done"]
    assert len(waits) == 1


@pytest.mark.parametrize("wait_s", [0, pytest.param(10.5, marks=pytest.mark.full)])
def test_a_reader_waits_out_a_quota_where_it_is(start, new_broker, write, wait_s):
    broker, fetches = new_broker(), []

    def on_fetch(request):
        fetches.append(request)
        if len(fetches) == 1:
            broker.throttle_fetch(request, THROTTLE_MS)
        elif len(fetches) == 2:
            time.sleep(wait_s)  # A fetch times out after 10 s.

    broker.on_fetch = on_fetch
    write()
    assert start("read", broker)(10) == "10"
    assert broker.surveys == 1


def deny_topic(proxy, api_key, times):
    """The coordinator has not yet heard of the topic. Returns a list that gets each denial."""
    denials = []

    def alter(key, frame):
        if key != api_key or frame[-5:-3] != bytes(2) or len(denials) == times:
            return frame
        denials.append(key)
        return frame[:-5] + struct.pack(">h", UNKNOWN_TOPIC) + frame[-3:]

    proxy.alter = alter
    return denials


@pytest.mark.parametrize("api_key", [ADD_PARTITIONS_TO_TXN, TXN_OFFSET_COMMIT])
def test_a_coordinator_that_lacks_a_new_topic_is_asked_again(start, proxy, api_key):
    denials = deny_topic(proxy, api_key, 1)
    assert start("commit", proxy)(1) == "done"
    assert denials


@pytest.mark.full
def test_a_topic_that_stays_unknown_is_named(start, proxy, topic):
    denials = deny_topic(proxy, ADD_PARTITIONS_TO_TXN, None)
    answer = start("commit", proxy)(1)
    assert topic in answer
    assert "UNKNOWN_TOPIC" in answer
    assert len(denials) > 1


@pytest.mark.parametrize("starved", [0, 1])
def test_the_start_of_a_log_may_move_until_a_record_has_come(
    start, new_broker, write, topics, topic, starved
):
    broker, fetches = new_broker(), []

    def on_fetch(request):
        if len(fetches) < starved:  # As if other partitions had filled the answer.
            broker.answer_fetch(request, end=10)
        elif len(fetches) == starved:
            topics.delete_records(topic, 0, 4)
        fetches.append(request)

    broker.on_fetch = on_fetch
    write()
    assert start("read", broker)(10) == "6"


@pytest.fixture
def cluster(new_broker):
    """Broker 1 leads, and sends a reader that gives its rack to broker 2."""
    brokers = {1: new_broker(), 2: new_broker()}

    def on_fetch(request):
        if RACK.encode() in request.frame:
            brokers[1].answer_fetch(request, replica=2)

    brokers[1].on_fetch = on_fetch
    agree(brokers, 1, 0)
    return brokers


@pytest.mark.tsan
@pytest.mark.parametrize("leader", [1, 2], ids=["replica", "leader"])
def test_a_broker_is_followed_to_its_new_address(start, cluster, new_broker, write, leader):
    agree(cluster, leader, 0)
    write()
    read = start("read", cluster[1])
    assert read(10) == "10"
    old, moved = cluster[2], new_broker()
    moved.view = old.view
    cluster[2] = moved
    old.down()
    write()
    assert read(20) == "20"
    assert moved.served > 0
    assert cluster[1].served == 0


def test_a_replica_that_is_out_of_reach_is_left_for_the_leader(start, cluster, write):
    cluster[2].down()
    write()
    assert start("read", cluster[1])(10) == "10"


def lose_the_lead(broker):
    """Returns once a reader has been told."""
    refused = []
    broker.on_fetch = lambda request: refused.append(broker.answer_fetch(request, NOT_LEADER))
    wait_until(lambda: refused, "a fetch")


def test_an_older_leader_is_not_believed_on_one_broker_s_word(start, new_broker, write):
    """Broker 2 is cut off. It thinks that it still leads, and its log ends before the reader."""
    brokers = {1: new_broker(), 2: new_broker(), 3: new_broker()}
    agree(brokers, 1, 5)
    write()
    read = start("read", brokers[2])
    assert read(10) == "10"
    agree(brokers, 3, 6)
    brokers[2].view = lambda request: (brokers, 2, 4)
    brokers[2].on_fetch = lambda request: brokers[2].answer_fetch(request, OFFSET_OUT_OF_RANGE)
    lose_the_lead(brokers[1])
    write()
    assert read(20) == "20"
    assert brokers[2].surveys > 1


def test_an_older_leader_is_believed_once_all_name_it(start, new_broker, write):
    """A topic that is made again counts its epochs from 0."""
    brokers = {1: new_broker(), 2: new_broker()}
    agree(brokers, 1, 5)
    write()
    read = start("read", brokers[1])
    assert read(10) == "10"
    agree(brokers, 2, 0)
    lose_the_lead(brokers[1])
    write()
    assert read(20) == "20"


@pytest.mark.full
def test_a_leader_that_is_cut_off_and_says_nothing_is_left(start, new_broker, write):
    """Its fetches succeed, so only a routine survey of another broker finds it out. Those are 30 s
    apart. One connection plays the stale broker, so that it takes at most two."""
    brokers, stale = {1: new_broker(), 2: new_broker()}, []

    def view(request):
        stale.append(request.client)
        return (brokers, 1, 0) if request.client is stale[0] else (brokers, 2, 1)

    def on_fetch(request):
        time.sleep(0.5)
        brokers[1].answer_fetch(request, end=0)

    brokers[1].view = brokers[2].view = view
    brokers[1].on_fetch = on_fetch
    write()
    assert start("read", brokers[1])(10) == "10"
