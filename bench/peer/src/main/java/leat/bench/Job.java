package leat.bench;

import java.util.Locale;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/** The topologies. Keys and values stay bytes wherever they can. */
enum Job {
    /** A few thousand hot keys, so the record cache absorbs nearly every write. */
    PROFILES(32 << 20) {
        @Override
        void build(KStream<byte[], byte[]> input, String output) {
            // Grouping would drop sales without a customer too, but logs a warning for each.
            input.filter((customer, sale) -> customer != null)
                    .groupByKey()
                    .aggregate(() -> null, Profile::add, Materialized.as("profiles"))
                    .toStream()
                    .mapValues(Profile::toJson)
                    .to(output);
        }
    },
    /** Keys seldom repeat within a commit, so the record cache would only cost. */
    COUNT(0) {
        @Override
        void build(KStream<byte[], byte[]> input, String output) {
            count(input.groupByKey(), output);
        }
    },
    REKEY(0) {
        @Override
        void build(KStream<byte[], byte[]> input, String output) {
            count(input.groupBy((key, value) -> value, Grouped.as("counts")), output);
        }
    };

    private static final Serde<byte[]> BYTES = Serdes.ByteArray();

    final long recordCacheBytes;

    Job(long recordCacheBytes) {
        this.recordCacheBytes = recordCacheBytes;
    }

    static Job named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT));
    }

    abstract void build(KStream<byte[], byte[]> input, String output);

    Topology topology(String input, String output) {
        StreamsBuilder builder = new StreamsBuilder();
        build(builder.stream(input, Consumed.with(BYTES, BYTES)), output);
        return builder.build();
    }

    private static void count(KGroupedStream<byte[], byte[]> grouped, String output) {
        grouped.count(Materialized.as("counts"))
                .toStream()
                .to(output, Produced.with(BYTES, Serdes.Long()));
    }
}
