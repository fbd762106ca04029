package leat.bench;

import java.util.HashMap;
import java.util.Map;

/** The command line of the Kafka Streams and Flink peers. */
final class Arguments {
    private static final String USAGE =
            "expected JOB INPUT[,INPUT] OUTPUT run [--set KEY=VALUE]...";

    private Arguments() {}

    /** Checks all of the arguments. */
    static Map<String, String> settings(String[] arguments) {
        if (arguments.length < 4 || !arguments[3].equals("run")) {
            throw new IllegalArgumentException(USAGE);
        }
        Map<String, String> settings = new HashMap<>();
        for (int at = 4; at < arguments.length; at += 2) {
            String[] pair =
                    at + 1 < arguments.length ? arguments[at + 1].split("=", 2) : new String[0];
            if (!arguments[at].equals("--set") || pair.length != 2) {
                throw new IllegalArgumentException(USAGE);
            }
            settings.put(pair[0], pair[1]);
        }
        return settings;
    }
}
