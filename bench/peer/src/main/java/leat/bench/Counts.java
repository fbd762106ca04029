package leat.bench;

import java.util.Arrays;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsMetadata;
import org.apache.kafka.streams.state.HostInfo;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/**
 * Interactive queries on the store of counts. Owners and store handles are looked up once a second,
 * since queryMetadataForKey() and store() each cost more than the read itself.
 */
final class Counts {
    private static final int PARTITIONS = 8;

    /** `store` is null unless this node is the owner. */
    record Place(HostInfo owner, ReadOnlyKeyValueStore<byte[], Long> store) {}

    private final KafkaStreams streams;
    private final HostInfo self;
    private volatile Place[] places = new Place[PARTITIONS];

    Counts(KafkaStreams streams, HostInfo self) {
        this.streams = streams;
        this.self = self;
        Executors.newSingleThreadScheduledExecutor()
                .scheduleWithFixedDelay(this::refresh, 1, 1, TimeUnit.SECONDS);
    }

    /** Null while the key's partition has no owner. */
    Place placeOf(byte[] key) {
        return places[Utils.toPositive(Utils.murmur2(key)) % PARTITIONS];
    }

    /** As much of leat's /v1/routes as the harness reads. */
    String routes() {
        return Arrays.stream(places)
                .map(place -> place == null ? "" : place.owner.host() + ":" + place.owner.port())
                .map(address -> "{\"active\":\"http://" + address + "\"}")
                .collect(
                        Collectors.joining(
                                ",", "{\"stores\":{\"counts\":{\"partitions\":[", "]}}}"));
    }

    private void refresh() {
        Place[] found = new Place[PARTITIONS];
        try {
            for (StreamsMetadata node : streams.streamsMetadataForStore("counts")) {
                for (TopicPartition input : node.topicPartitions()) {
                    HostInfo owner = node.hostInfo();
                    found[input.partition()] =
                            new Place(owner, owner.equals(self) ? open(input.partition()) : null);
                }
            }
            places = found;
        } catch (RuntimeException rebalancing) {
            places = new Place[PARTITIONS];
        }
    }

    private ReadOnlyKeyValueStore<byte[], Long> open(int partition) {
        return streams.store(
                StoreQueryParameters.fromNameAndType(
                                "counts", QueryableStoreTypes.<byte[], Long>keyValueStore())
                        .withPartition(partition));
    }
}
