package leat.bench;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.SessionStore;
import org.apache.kafka.streams.state.WindowStore;

/**
 * The Kafka Streams application that the tests move from. It runs until its standard input ends.
 *
 * <p>Arguments: profiles|counts INPUT OUTPUT KEY=VALUE... The first is the benchmark's job, and the
 * second that of tests/apps/mover.c.
 */
public final class Original {
    private static final Serde<byte[]> BYTES = Serdes.ByteArray();
    private static final Duration LENGTH = Duration.ofSeconds(10);
    private static final Duration GRACE = Duration.ofSeconds(3);
    /** Or a window could be removed before it is emitted. */
    private static final Duration RETENTION = Duration.ofDays(1);

    private static void profiles(KStream<byte[], byte[]> sales, String output) {
        sales.filter((customer, sale) -> customer != null)
                .groupByKey()
                .aggregate(() -> null, Profile::add, Materialized.as("profiles"))
                .toStream()
                .mapValues(Profile::toJson)
                .to(output);
    }

    private static void counts(KStream<byte[], byte[]> input, String output) {
        input.toTable(Materialized.as("latest"));
        input.groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(LENGTH, GRACE).advanceBy(LENGTH.dividedBy(2)))
                .emitStrategy(EmitStrategy.onWindowClose())
                .count(Materialized.<byte[], Long, WindowStore<Bytes, byte[]>>as("windows")
                        .withRetention(RETENTION))
                .toStream()
                .to(output + "-windows", Produced.with(
                        new WindowedSerdes.TimeWindowedSerde<>(BYTES, LENGTH.toMillis()),
                        Serdes.Long()));
        // A name so long that the offsets' metadata is beyond what a node reads of it.
        String name = "sessions-of-each-key-with-a-gap-of-two-seconds";
        input.groupByKey()
                .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofSeconds(2), GRACE))
                .emitStrategy(EmitStrategy.onWindowClose())
                .count(Materialized.<byte[], Long, SessionStore<Bytes, byte[]>>as(name)
                        .withRetention(RETENTION))
                .toStream()
                .to(output + "-sessions", Produced.with(
                        new WindowedSerdes.SessionWindowedSerde<>(BYTES), Serdes.Long()));
        input.groupBy((key, value) -> value, Grouped.as("values")).count(Materialized.as("values"));
    }

    public static void main(String[] arguments) throws Exception {
        StreamsBuilder builder = new StreamsBuilder();
        if (arguments[0].equals("profiles")) {
            profiles(builder.stream(arguments[1]), arguments[2]);
        } else {
            counts(builder.stream(arguments[1]), arguments[2]);
        }
        Properties settings = new Properties();
        settings.put("default.key.serde", Serdes.ByteArraySerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        for (int i = 3; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setStateListener((now, before) -> {
            if (now == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        streams.start();
        System.in.readAllBytes();
        streams.close(CloseOptions.groupMembershipOperation(
                CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }
}
