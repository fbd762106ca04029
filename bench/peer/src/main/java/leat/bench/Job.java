package leat.bench;

import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/** The topologies. Keys and values stay bytes wherever they can. */
enum Job {
    /** A few thousand hot keys, so the record cache absorbs nearly every write. */
    PROFILES(32 << 20) {
        @Override
        void build(Inputs inputs, String output) {
            // Grouping would drop sales without a customer too, but logs a warning for each.
            inputs.left()
                    .filter((customer, sale) -> customer != null)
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
        void build(Inputs inputs, String output) {
            count(inputs.left().groupByKey(), output);
        }
    },
    REKEY(0) {
        @Override
        void build(Inputs inputs, String output) {
            count(inputs.left().groupBy((key, value) -> value, Grouped.as("counts")), output);
        }
    },
    WINDOWS(0) {
        @Override
        void build(Inputs inputs, String output) {
            var keys = new WindowedSerdes.TimeWindowedSerde<>(BYTES, MINUTE.toMillis());
            inputs.left()
                    .groupByKey()
                    .windowedBy(TimeWindows.ofSizeWithNoGrace(MINUTE))
                    .count(Materialized.as("windows"))
                    .toStream()
                    .to(output, Produced.with(keys, Serdes.Long()));
        }
    },
    SESSIONS(0) {
        @Override
        void build(Inputs inputs, String output) {
            var keys = new WindowedSerdes.SessionWindowedSerde<>(BYTES);
            inputs.left()
                    .groupByKey()
                    .windowedBy(SessionWindows.ofInactivityGapAndGrace(GAP, GRACE))
                    .count(Materialized.as("sessions"))
                    .toStream()
                    .to(output, Produced.with(keys, Serdes.Long()));
        }
    },
    JOIN_STREAM(0) {
        @Override
        void build(Inputs inputs, String output) {
            inputs.left()
                    .join(
                            inputs.right(),
                            Job::concatenate,
                            JoinWindows.ofTimeDifferenceWithNoGrace(MINUTE),
                            StreamJoined.with(BYTES, BYTES, BYTES).withStoreName("pairs"))
                    .to(output);
        }
    },
    JOIN_TABLE(0) {
        @Override
        void build(Inputs inputs, String output) {
            inputs.left().join(inputs.table("rows"), Job::concatenate).to(output);
        }
    },
    NEXMARK_Q1(0) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q1(inputs).to(output);
        }
    },
    NEXMARK_Q2(0) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q2(inputs).to(output);
        }
    },
    /** Most of Nexmark's events are of a few hot keys. */
    NEXMARK_Q3(32 << 20) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q3(inputs).to(output);
        }
    },
    NEXMARK_Q5(32 << 20) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q5(inputs).to(output);
        }
    },
    NEXMARK_Q7(32 << 20) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q7(inputs).to(output);
        }
    },
    NEXMARK_Q8(32 << 20) {
        @Override
        void build(Inputs inputs, String output) {
            NexmarkStreams.q8(inputs).to(output);
        }
    };

    /** The input topics: one, or a join's two. */
    record Inputs(StreamsBuilder builder, String[] topics) {
        KStream<byte[], byte[]> left() {
            return builder.stream(topics[0], Consumed.with(BYTES, BYTES));
        }

        KStream<byte[], byte[]> right() {
            return builder.stream(topics[1], Consumed.with(BYTES, BYTES));
        }

        KTable<byte[], byte[]> table(String store) {
            return builder.table(topics[1], Consumed.with(BYTES, BYTES), Materialized.as(store));
        }
    }

    private static final Serde<byte[]> BYTES = Serdes.ByteArray();
    private static final Duration MINUTE = Duration.ofMinutes(1);
    private static final Duration GAP = Duration.ofSeconds(18);
    private static final Duration GRACE = Duration.ofSeconds(1);

    final long recordCacheBytes;

    Job(long recordCacheBytes) {
        this.recordCacheBytes = recordCacheBytes;
    }

    static Job named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    boolean joins() {
        return this == JOIN_STREAM || this == JOIN_TABLE || this == NEXMARK_Q8;
    }

    abstract void build(Inputs inputs, String output);

    Topology topology(String inputs, String output) {
        StreamsBuilder builder = new StreamsBuilder();
        build(new Inputs(builder, inputs.split(",")), output);
        return builder.build();
    }

    private static byte[] concatenate(byte[] left, byte[] right) {
        byte[] both = Arrays.copyOf(left, left.length + right.length);
        System.arraycopy(right, 0, both, left.length, right.length);
        return both;
    }

    private static void count(KGroupedStream<byte[], byte[]> grouped, String output) {
        grouped.count(Materialized.as("counts"))
                .toStream()
                .to(output, Produced.with(BYTES, Serdes.Long()));
    }
}
