package leat.bench;

import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;

/** Kafka Streams' configuration. docs/benchmarks.md sums it up. */
final class Tuning {
    private Tuning() {}

    static Properties properties(Job job, Map<String, String> settings) {
        Properties config = new Properties();
        for (String key : new String[] {"application.id", "bootstrap.servers", "state.dir"}) {
            config.put(key, settings.get(key));
        }
        config.put("processing.guarantee", "exactly_once_v2");
        config.put("commit.interval.ms", settings.getOrDefault("commit.interval.ms", "100"));
        config.put("num.stream.threads", "1");
        config.put("default.key.serde", Serdes.ByteArraySerde.class);
        config.put("default.value.serde", Serdes.ByteArraySerde.class);
        config.put("statestore.cache.max.bytes", job.recordCacheBytes);
        config.put("rocksdb.config.setter", RocksTuning.class);
        config.put("enable.metrics.push", "false");
        // With one input a task, waiting for the others to have records orders nothing. A join
        // must wait for an input that lags, or its results would depend on the fetches.
        config.put("max.task.idle.ms", job.joins() ? "0" : "-1");
        // The inputs are dated years ago, and the broker would delete their changelogs mid-run.
        config.put("windowstore.changelog.additional.retention.ms", Long.MAX_VALUE / 2);
        config.put("consumer.max.poll.records", "5000");
        config.put("consumer.receive.buffer.bytes", "-1");
        config.put("producer.send.buffer.bytes", "-1");
        config.put("producer.batch.size", "131072");
        config.put("producer.compression.type", "lz4");
        // A transaction that closely follows another is refused once, and tried again after this.
        config.put("producer.retry.backoff.ms", "5");
        if (job.joins()) {
            // While one input is paused, a fetch of the other that finds nothing holds up the next.
            config.put("consumer.fetch.max.wait.ms", "10");
        }
        if (settings.containsKey("commit.interval.ms")) {
            // For latency: outputs leave as they come, so that a commit has little to wait for.
            config.put("producer.linger.ms", "5");
            config.put("poll.ms", "5");
        }
        if (settings.containsKey("rack")) {
            addCluster(config, settings);
        }
        if (settings.containsKey("restores")) {
            // Each poll's records go to RocksDB as one batch.
            config.put("restore.consumer.max.poll.records", "20000");
            config.put("restore.consumer.fetch.max.wait.ms", "10");
            config.put("poll.ms", "20");
        }
        return config;
    }

    private static void addCluster(Properties config, Map<String, String> settings) {
        int sessionMs = Integer.parseInt(settings.get("session.timeout.ms"));
        config.put("num.standby.replicas", settings.get("standby.replicas"));
        config.put("application.server", settings.getOrDefault("lookups.listen", ""));
        config.put("client.tag.rack", settings.get("rack"));
        config.put("rack.aware.assignment.tags", "rack");
        config.put("max.warmup.replicas", "8");
        config.put("probing.rebalance.interval.ms", "60000");
        config.put("consumer.session.timeout.ms", sessionMs);
        // Members learn of a rebalance from a heartbeat, and a handover takes two rebalances.
        config.put("consumer.heartbeat.interval.ms", "100");
        config.put("consumer.fetch.max.wait.ms", "50");
        config.put("poll.ms", "20");
        // A successor cannot read its offsets until the dead node's transaction has timed out, which
        // should be over by the time that its session is.
        config.put("producer.transaction.timeout.ms", sessionMs * 2 / 3);
        // Without these a node that was killed wipes its stores.
        config.put("enable.transactional.statestores", "true");
    }
}
