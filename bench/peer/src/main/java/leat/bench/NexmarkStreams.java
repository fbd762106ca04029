package leat.bench;

import java.time.Duration;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Reducer;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The Nexmark queries in Kafka Streams, with the plans of examples/nexmark. */
final class NexmarkStreams {
    private static final Serde<byte[]> BYTES = Serdes.ByteArray();
    private static final TimeWindows TUMBLING =
            TimeWindows.ofSizeWithNoGrace(Duration.ofMillis(Nexmark.WINDOW_MS));
    private static final TimeWindows HOPPING =
            TUMBLING.advanceBy(Duration.ofMillis(Nexmark.HOP_MS));
    private static final String[] Q3_STORES = {"sellers", "waiting"};

    private NexmarkStreams() {}

    static KStream<byte[], byte[]> q1(Job.Inputs inputs) {
        return select(inputs.left(), Nexmark::inEuros);
    }

    static KStream<byte[], byte[]> q2(Job.Inputs inputs) {
        return select(inputs.left(), Nexmark::selected);
    }

    static KStream<byte[], byte[]> q3(Job.Inputs inputs) {
        for (String name : Q3_STORES) {
            var store = Stores.persistentKeyValueStore(name);
            inputs.builder()
                    .addStateStore(
                            Stores.keyValueStoreBuilder(store, BYTES, BYTES).withCachingEnabled());
        }
        var sellers = select(inputs.left(), Nexmark::localSeller);
        var items = select(inputs.right(), Nexmark::localItem);
        return sellers.processValues(AddSeller::new, Q3_STORES)
                .merge(items.processValues(AddItem::new, Q3_STORES));
    }

    static KStream<byte[], byte[]> q5(Job.Inputs inputs) {
        var bids = select(inputs.left(), Nexmark::oneBid);
        var counts = onClose(bids, HOPPING, Nexmark::addCounts, "bid-counts");
        return select(leaders(counts), Nexmark::showCount);
    }

    static KStream<byte[], byte[]> q7(Job.Inputs inputs) {
        var bids = select(inputs.left(), Nexmark::pricedBid);
        var highest = onClose(bids, TUMBLING, Nexmark::keepBest, "highest-bids");
        return select(leaders(highest), Nexmark::showBid);
    }

    static KStream<byte[], byte[]> q8(Job.Inputs inputs) {
        var both =
                select(inputs.left(), Nexmark::joined).merge(select(inputs.right(), Nexmark::sold));
        return onClose(both, TUMBLING, Nexmark::combine, "activity")
                .map((person, row) -> KeyValue.pair(
                        person.key(), Nexmark.newSeller(row, person.window().start())))
                .filter((person, json) -> json != null);
    }

    private static KStream<byte[], byte[]> select(
            KStream<byte[], byte[]> stream, UnaryOperator<byte[]> change) {
        return stream.mapValues(value -> change.apply(value)).filter((key, value) -> value != null);
    }

    /** Unlike EmitStrategy.onWindowClose, a suppress works with the record cache. */
    private static KStream<Windowed<byte[]>, byte[]> onClose(
            KStream<byte[], byte[]> stream,
            TimeWindows windows,
            Reducer<byte[]> add,
            String store) {
        return stream.groupByKey(Grouped.with(BYTES, BYTES))
                .windowedBy(windows)
                .reduce(add, Materialized.as(store))
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream();
    }

    private static KStream<byte[], byte[]> leaders(KStream<Windowed<byte[]>, byte[]> scores) {
        return scores.groupBy(
                        (auction, score) -> Nexmark.key(auction.window().start()),
                        Grouped.with("leaders", BYTES, BYTES))
                .reduce(Nexmark::keepBest, Materialized.as("leaders"))
                .toStream();
    }

    private abstract static class JoinSide
            extends ContextualFixedKeyProcessor<byte[], byte[], byte[]> {
        KeyValueStore<byte[], byte[]> sellers;
        KeyValueStore<byte[], byte[]> waiting;

        @Override
        public void init(FixedKeyProcessorContext<byte[], byte[]> context) {
            super.init(context);
            sellers = context.getStateStore("sellers");
            waiting = context.getStateStore("waiting");
        }

        void suggest(FixedKeyRecord<byte[], byte[]> cause, byte[] seller, byte[] ids) {
            for (byte[] json : Nexmark.suggestions(seller, ids)) {
                context().forward(cause.withValue(json));
            }
        }
    }

    private static final class AddSeller extends JoinSide {
        @Override
        public void process(FixedKeyRecord<byte[], byte[]> seller) {
            sellers.put(seller.key(), seller.value());
            byte[] ids = waiting.get(seller.key());
            if (ids != null) {
                suggest(seller, seller.value(), ids);
                waiting.put(seller.key(), null);
            }
        }
    }

    private static final class AddItem extends JoinSide {
        @Override
        public void process(FixedKeyRecord<byte[], byte[]> item) {
            byte[] seller = sellers.get(item.key());
            if (seller != null) {
                suggest(item, seller, item.value());
            } else {
                waiting.put(item.key(), Nexmark.concatenate(waiting.get(item.key()), item.value()));
            }
        }
    }
}
