"""customer360's tables say up to which sale's time they are complete."""

from datetime import datetime
from operator import itemgetter

import pytest
from lakes import Customer360WithLake, first_lines, whole_records
from profiles import generated_sales
from readers import Query


def watermark_of(commit):
    text = commit["extraMetadata"].get("leat.watermark")
    return text and round(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize("then_idle", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_partition_that_is_empty_and_then_lags(topics, nodes, bin_dir, tmp_path, then_idle):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    sales = first_lines(generated_sales(bin_dir, 6000), 800)
    records = sorted(whole_records(sales), key=itemgetter("timestamp"))
    shares = [[] for _ in range(app.PARTITIONS)]
    for record in records:
        partition = sum((record["key"] or "").encode()) % app.PARTITIONS
        shares[partition].append(record | {"partition": partition})
    slow, *others = shares
    early, late = slow[: len(slow) // 2], slow[len(slow) // 2 :]
    times = [share[-1]["timestamp"] for share in shares]
    assert early[-1]["timestamp"] < min(times) < max(times)

    def watermarks():
        return [watermark_of(table.last_commit()) for table in (app.sales, app.profiles)]

    def wait_for(time_ms):
        node.wait(lambda: watermarks() == [time_ms] * 2, f"the watermark {time_ms}")

    topics.write("sales", [record for share in others for record in share])
    node = app.start()
    node.wait(
        lambda: app.sales.count() == len(records) - len(slow) and app.profiles.count(), "rows"
    )
    assert watermarks() == [None, None]
    topics.write("sales", early)
    wait_for(early[-1]["timestamp"])

    topics.write("sales", late)
    wait_for(min(times))
    if then_idle:
        node.kill()
        node.start({"idle.timeout.ms": 200})
        wait_for(max(times))
    node.stop()

    rows = app.sales.read(app.readers[1], Query(meta=True))
    assert len(rows) == len(records)
    for instant, name in app.sales.commit_files().items():
        later = (row["time"] for row in rows if row["_hoodie_commit_time"] > instant)
        watermark_ms = watermark_of(app.sales.commit(name)) or 0
        assert all(time.timestamp() * 1000 >= watermark_ms for time in later)


@pytest.mark.full
def test_an_idle_partition_whose_task_parks(topics, nodes, bin_dir, tmp_path):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    sales = first_lines(generated_sales(bin_dir, 6000), 300)
    records = sorted(whole_records(sales), key=itemgetter("timestamp"))
    records = [record | {"partition": 1} for record in records]
    first_ms = records[99]["timestamp"]
    assert first_ms < records[199]["timestamp"]

    topics.write("sales", records[:100])
    node = app.node({"idle.timeout.ms": 200, "on.bad.record": "park"}).start()
    node.wait(lambda: app.sales.count() == 100, "rows")
    node.wait(lambda: watermark_of(app.sales.last_commit()) == first_ms, "the watermark")
    topics.write("sales", [records[100] | {"partition": 0, "value": "no sale"}])
    node.wait_for_log("parked")
    for end in 200, 300:
        topics.write("sales", records[end - 100 : end])
        node.wait(lambda end=end: app.sales.count() == end, "rows")
    assert watermark_of(app.sales.last_commit()) == first_ms
    node.stop()
