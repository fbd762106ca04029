package leat.bench;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;

/** Flink's configuration. docs/nexmark.md sums it up. */
final class FlinkTuning {
    private FlinkTuning() {}

    static Configuration cluster(String job, Path state) {
        Configuration config = new Configuration();
        for (String key : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
            "taskmanager.host", "taskmanager.bind-host"
        }) {
            config.setString(key, "127.0.0.1");
        }
        config.setString("rest.bind-port", "0");
        config.setString("io.tmp.dirs", state.toString());
        config.setString("web.tmpdir", state.toString());
        config.setString("parallelism.default", "1");
        config.setString("restart-strategy.type", "none");
        config.setString("execution.checkpointing.mode", "EXACTLY_ONCE");
        config.setString("execution.checkpointing.interval", "100 ms");
        String checkpoints = state.resolve("checkpoints").toUri().toString();
        config.setString("execution.checkpointing.dir", checkpoints);
        // Small state goes into the checkpoint's one file, and not into a file for each operator.
        config.setString("execution.checkpointing.data-inline-threshold", "1 mb");
        // Each checkpoint's barrier flushes the buffers between threads, so no timer has to.
        config.setString("execution.buffer-timeout.enabled", "false");
        config.setString("pipeline.object-reuse", "true");
        // A type that would fall back to Kryo is an error.
        config.setString("pipeline.generic-types", "false");
        config.setString("pipeline.auto-watermark-interval", "50 ms");
        if (job.equals("nexmark-q3")) {
            // Its state only grows, and each checkpoint of the heap would write all of it.
            config.setString("state.backend.type", "rocksdb");
            config.setString("execution.checkpointing.incremental", "true");
            config.setString("state.backend.rocksdb.use-bloom-filter", "true");
            config.setString("taskmanager.memory.managed.size", "256 mb");
        } else {
            config.setString("state.backend.type", "hashmap");
        }
        return config;
    }

    static <T> WatermarkStrategy<T> watermarks(String job) {
        WatermarkStrategy<T> inOrder = WatermarkStrategy.forMonotonousTimestamps();
        if (!job.equals("nexmark-q8")) {
            return inOrder;
        }
        // Persons are read faster than auctions, and every checkpoint would copy their open windows.
        return inOrder.withWatermarkAlignment(job, Duration.ofMinutes(10), Duration.ofMillis(50));
    }

    static Properties consumer() {
        Properties config = new Properties();
        config.put("isolation.level", "read_committed");
        config.put("max.poll.records", "5000");
        config.put("receive.buffer.bytes", "-1");
        // Offsets are committed between fetches, so the last commit waits for an empty one.
        config.put("fetch.max.wait.ms", "10");
        config.put("enable.metrics.push", "false");
        config.put("register.consumer.metrics", "false");
        return config;
    }

    static Properties producer() {
        Properties config = new Properties();
        config.put("compression.type", "lz4");
        config.put("batch.size", "131072");
        config.put("linger.ms", "100");
        config.put("send.buffer.bytes", "-1");
        config.put("retry.backoff.ms", "5");
        // The connector's default of an hour is more than a broker allows.
        config.put("transaction.timeout.ms", "600000");
        config.put("enable.metrics.push", "false");
        config.put("register.producer.metrics", "false");
        return config;
    }
}
