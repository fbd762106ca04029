package leat.bench;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.state.HostInfo;

/** One Kafka Streams node. It takes leat's settings, so that the harness starts both alike. */
public final class Peer {
    private Peer() {}

    public static void main(String[] arguments) throws IOException {
        Map<String, String> settings = Arguments.settings(arguments);
        Job job = Job.named(arguments[0]);
        KafkaStreams streams =
                new KafkaStreams(
                        job.topology(arguments[1], arguments[2]), Tuning.properties(job, settings));
        streams.setUncaughtExceptionHandler(
                error -> {
                    error.printStackTrace();
                    Runtime.getRuntime().halt(1);
                    return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
                });
        Runtime.getRuntime().addShutdownHook(new Thread(() -> leave(streams)));
        if (settings.containsKey("rack")) {
            HttpServer health = Health.serve(streams, settings.get("http.listen"));
            if (settings.containsKey("lookups.listen")) {
                HostInfo self = HostInfo.buildFromEndpoint(settings.get("lookups.listen"));
                Counts counts = new Counts(streams, self);
                Lookups.serve(counts, self);
                health.createContext(
                        "/v1/routes", call -> Health.answer(call, 200, counts.routes()));
            }
        }
        if (settings.containsKey("restores")) {
            Restores.report(streams);
        }
        streams.start();
    }

    /**
     * Leaving the group lets the standbys take over at once. A static member's tasks would wait for
     * its JVM to start again, and a silent one's for the session timeout.
     */
    private static void leave(KafkaStreams streams) {
        streams.close(
                CloseOptions.timeout(Duration.ofSeconds(80))
                        .withGroupMembershipOperation(
                                CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }
}
