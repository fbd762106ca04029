package leat.bench;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** One Flink job, in a mini cluster in this JVM. It takes leat's settings, as Peer does. */
public final class FlinkPeer {
    private FlinkPeer() {}

    public static void main(String[] arguments) {
        try {
            run(arguments, Arguments.settings(arguments));
        } catch (Exception error) {
            error.printStackTrace();
        }
        // The job never ends by itself, and the cluster's threads would outlive its failure.
        Runtime.getRuntime().halt(1);
    }

    private static void run(String[] arguments, Map<String, String> settings) throws Exception {
        String job = arguments[0];
        Path state = Files.createDirectories(Path.of(settings.get("state.dir")));
        var flink =
                StreamExecutionEnvironment.createLocalEnvironment(FlinkTuning.cluster(job, state));
        String[] topics = arguments[1].split(",");
        NexmarkFlink.query(job, input -> source(flink, job, topics[input], settings))
                .sinkTo(sink(arguments[2], settings));
        flink.execute(job);
    }

    /** Each checkpoint commits its offsets to the group, which is how the harness follows it. */
    private static DataStream<Tuple2<Long, byte[]>> source(
            StreamExecutionEnvironment flink,
            String job,
            String topic,
            Map<String, String> settings) {
        KafkaSource<Tuple2<Long, byte[]>> source =
                KafkaSource.<Tuple2<Long, byte[]>>builder()
                        .setBootstrapServers(settings.get("bootstrap.servers"))
                        .setGroupId(settings.get("application.id"))
                        .setClientIdPrefix(topic)
                        .setTopics(topic)
                        .setProperties(FlinkTuning.consumer())
                        .setDeserializer(new Reader())
                        .build();
        return flink.fromSource(source, FlinkTuning.watermarks(job), topic);
    }

    private static KafkaSink<Tuple2<Long, byte[]>> sink(
            String topic, Map<String, String> settings) {
        SerializationSchema<Tuple2<Long, byte[]>> key = row -> Nexmark.key(row.f0);
        return KafkaSink.<Tuple2<Long, byte[]>>builder()
                .setBootstrapServers(settings.get("bootstrap.servers"))
                .setKafkaProducerConfig(FlinkTuning.producer())
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(settings.get("application.id"))
                .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
                .setRecordSerializer(
                        KafkaRecordSerializationSchema.<Tuple2<Long, byte[]>>builder()
                                .setTopic(topic)
                                .setKeySerializationSchema(key)
                                .setValueSerializationSchema(new ValueWriter())
                                .build())
                .build();
    }

    /** No lambda, since the connector looks for its type argument. */
    private static final class ValueWriter implements SerializationSchema<Tuple2<Long, byte[]>> {
        @Override
        public byte[] serialize(Tuple2<Long, byte[]> row) {
            return row.f1;
        }
    }

    private static final class Reader
            implements KafkaRecordDeserializationSchema<Tuple2<Long, byte[]>> {
        @Override
        public void deserialize(
                ConsumerRecord<byte[], byte[]> record, Collector<Tuple2<Long, byte[]>> out) {
            long key = Long.parseLong(new String(record.key(), StandardCharsets.ISO_8859_1));
            out.collect(Tuple2.of(key, record.value()));
        }

        @Override
        public TypeInformation<Tuple2<Long, byte[]>> getProducedType() {
            return NexmarkFlink.ROW;
        }
    }
}
