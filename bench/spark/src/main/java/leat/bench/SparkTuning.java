package leat.bench;

import java.util.HashMap;
import java.util.Map;

/** The settings of Spark, its Kafka source and Hudi. docs/benchmarks.md gives the reasons. */
final class SparkTuning {
    private SparkTuning() {}

    static Map<String, Object> session(String scratch) {
        Map<String, Object> settings = new HashMap<>();
        settings.put("spark.master", "local[1]");
        settings.put("spark.app.name", "peer");
        settings.put("spark.log.level", "ERROR");
        settings.put("spark.driver.host", "127.0.0.1");
        settings.put("spark.driver.bindAddress", "127.0.0.1");
        settings.put("spark.ui.enabled", "false");
        settings.put("spark.local.dir", scratch);
        settings.put("spark.sql.warehouse.dir", scratch + "/warehouse");
        settings.put("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
        settings.put("spark.kryo.registrator", "org.apache.spark.HoodieSparkKryoRegistrar");
        settings.put("spark.kryo.referenceTracking", "false");
        settings.put("spark.sql.shuffle.partitions", "1");
        settings.put("spark.default.parallelism", "1");
        settings.put("spark.shuffle.compress", "false");
        settings.put("spark.shuffle.checksum.enabled", "false");
        settings.put("spark.sql.adaptive.enabled", "false");
        settings.put("spark.sql.session.timeZone", "UTC");
        settings.put("spark.hadoop.fs.file.impl", PlainFiles.class.getName());
        return settings;
    }

    static Map<String, String> source(String bootstrap) {
        return Map.of(
                "kafka.bootstrap.servers", bootstrap,
                "kafka.isolation.level", "read_committed",
                "kafka.max.poll.records", "5000",
                "kafka.receive.buffer.bytes", "-1",
                "kafka.fetch.max.wait.ms", "10");
    }

    static Map<String, String> append() {
        Map<String, String> options = table();
        options.put("hoodie.datasource.write.table.type", "COPY_ON_WRITE");
        options.put("hoodie.datasource.write.operation", "bulk_insert");
        options.put("hoodie.datasource.write.partitionpath.field", "day");
        options.put("hoodie.datasource.write.hive_style_partitioning", "true");
        options.put("hoodie.bulkinsert.sort.mode", "PARTITION_SORT");
        options.put("hoodie.bulkinsert.shuffle.parallelism", "1");
        return options;
    }

    static Map<String, String> upsert(String commitsPerCompaction) {
        Map<String, String> options = table();
        options.put("hoodie.datasource.write.table.type", "MERGE_ON_READ");
        options.put("hoodie.datasource.write.operation", "upsert");
        options.put("hoodie.datasource.write.recordkey.field", "id");
        options.put("hoodie.datasource.write.precombine.field", "time");
        options.put("hoodie.write.record.merge.mode", "EVENT_TIME_ORDERING");
        options.put("hoodie.index.type", "BUCKET");
        options.put("hoodie.bucket.index.num.buckets", "8");
        options.put("hoodie.combine.before.upsert", "false");
        options.put("hoodie.write.record.positions", "false");
        options.put("hoodie.compact.inline", "true");
        options.put("hoodie.compact.inline.max.delta.commits", commitsPerCompaction);
        options.put("hoodie.memory.merge.max.size", "400000000");
        options.put("hoodie.memory.compaction.max.size", "400000000");
        return options;
    }

    private static Map<String, String> table() {
        Map<String, String> options = new HashMap<>();
        options.put("hoodie.metadata.enable", "false");
        options.put("hoodie.embed.timeline.server", "false");
        options.put("hoodie.write.markers.type", "DIRECT");
        options.put("hoodie.clean.automatic", "false");
        options.put("hoodie.archive.automatic", "false");
        options.put("hoodie.datasource.write.row.writer.enable", "true");
        options.put("hoodie.parquet.compression.codec", "zstd");
        options.put("hoodie.parquet.bloom.filter.enabled", "false");
        return options;
    }
}
