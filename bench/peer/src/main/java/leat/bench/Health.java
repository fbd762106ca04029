package leat.bench;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import org.apache.kafka.streams.KafkaStreams;

/** As much of leat's /readyz?caught_up and /v1/status as the cluster workloads ask for. */
final class Health {
    /** A copy that follows a live changelog is always a little behind. */
    private static final long CAUGHT_UP_RECORDS = 1000;

    private Health() {}

    static HttpServer serve(KafkaStreams streams, String listen) throws IOException {
        URI address = URI.create("http://" + listen);
        HttpServer server =
                HttpServer.create(new InetSocketAddress(address.getHost(), address.getPort()), 0);
        server.createContext("/readyz", call -> answer(call, caughtUp(streams) ? 200 : 503, "{}"));
        server.createContext("/v1/status", call -> answer(call, 200, status(streams)));
        server.start();
        return server;
    }

    private static boolean caughtUp(KafkaStreams streams) {
        return streams.state() == KafkaStreams.State.RUNNING
                && streams.allLocalStorePartitionLags().values().stream()
                        .flatMap(partitions -> partitions.values().stream())
                        .allMatch(lag -> lag.offsetLag() <= CAUGHT_UP_RECORDS);
    }

    private static String status(KafkaStreams streams) {
        int active =
                streams.metadataForLocalThreads().stream()
                        .mapToInt(thread -> thread.activeTasks().size())
                        .sum();
        String tasks = String.join(",", Collections.nCopies(active, "{\"role\":\"active\"}"));
        return "{\"tasks\":[" + tasks + "]}";
    }

    static void answer(HttpExchange call, int status, String json) throws IOException {
        byte[] body = json.getBytes(StandardCharsets.UTF_8);
        try (call) {
            call.sendResponseHeaders(status, body.length);
            call.getResponseBody().write(body);
        }
    }
}
