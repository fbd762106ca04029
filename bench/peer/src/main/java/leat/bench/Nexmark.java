package leat.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * What the Nexmark queries do to values, for Kafka Streams and Flink alike. State is binary, as in
 * examples/nexmark. A method that selects gives null for what it leaves out.
 */
final class Nexmark {
    static final long WINDOW_MS = 10_000;
    static final long HOP_MS = 2_000;

    // An entrant in q5 and q7 is three longs.
    private static final int SCORE = 0;
    private static final int AUCTION = 8;
    private static final int BIDDER = 16;
    private static final JsonFactory JSON = new JsonFactory();

    private Nexmark() {}

    /** The fields of any kind of event. */
    private static final class Event {
        long id, auction, bidder, price, category, timeMs;
        String name, city, state, extra;
    }

    static byte[] inEuros(byte[] json) {
        Event bid = parse(json, true);
        return utf8(
                "{\"auction\":" + bid.auction + ",\"bidder\":" + bid.bidder
                        + ",\"price\":" + bid.price * 908 / 1000 + ",\"time_ms\":" + bid.timeMs
                        + ",\"extra\":\"" + escaped(bid.extra) + "\"}");
    }

    static byte[] selected(byte[] json) {
        Event bid = parse(json, false);
        if (bid.auction % 123 != 0) {
            return null;
        }
        return utf8("{\"auction\":" + bid.auction + ",\"price\":" + bid.price + "}");
    }

    /** A suggestion up to its auction's id. */
    static byte[] localSeller(byte[] json) {
        Event person = parse(json, false);
        if (!person.state.equals("OR")
                && !person.state.equals("ID")
                && !person.state.equals("CA")) {
            return null;
        }
        return utf8(
                "{\"name\":\"" + escaped(person.name) + "\",\"city\":\"" + escaped(person.city)
                        + "\",\"state\":\"" + person.state + "\",\"auction\":");
    }

    /** The auction's id. A list of them is their concatenation. */
    static byte[] localItem(byte[] json) {
        Event auction = parse(json, false);
        return auction.category == 10 ? ByteBuffer.allocate(8).putLong(auction.id).array() : null;
    }

    static byte[][] suggestions(byte[] seller, byte[] ids) {
        byte[][] all = new byte[ids == null ? 0 : ids.length / 8][];
        for (int at = 0; at < all.length; at++) {
            all[at] = concatenate(seller, utf8(field(ids, at * 8) + "}"));
        }
        return all;
    }

    static byte[] oneBid(byte[] json) {
        return entrant(1, parse(json, false).auction, 0);
    }

    static byte[] addCounts(byte[] row, byte[] next) {
        return entrant(field(row, SCORE) + field(next, SCORE), field(row, AUCTION), 0);
    }

    static byte[] pricedBid(byte[] json) {
        Event bid = parse(json, false);
        return entrant(bid.price, bid.auction, bid.bidder);
    }

    static byte[] keepBest(byte[] best, byte[] next) {
        int order = Long.compare(field(next, SCORE), field(best, SCORE));
        return order > 0 || order == 0 && field(next, AUCTION) < field(best, AUCTION) ? next : best;
    }

    static byte[] showCount(byte[] best) {
        return utf8(
                "{\"auction\":" + field(best, AUCTION) + ",\"bids\":" + field(best, SCORE) + "}");
    }

    static byte[] showBid(byte[] best) {
        return utf8(
                "{\"auction\":" + field(best, AUCTION) + ",\"bidder\":" + field(best, BIDDER)
                        + ",\"price\":" + field(best, SCORE) + "}");
    }

    /** In q8 a value is one byte, which is 1 if the person has sold, and then any name. */
    static byte[] joined(byte[] json) {
        return concatenate(new byte[1], utf8(parse(json, false).name));
    }

    /** The auction is parsed only to check it, as leat's side does. */
    static byte[] sold(byte[] json) {
        parse(json, false);
        return new byte[] {1};
    }

    static byte[] combine(byte[] row, byte[] next) {
        byte[] both = (next.length > 1 ? next : row).clone();
        both[0] = (byte) (row[0] | next[0]);
        return both;
    }

    static byte[] newSeller(byte[] row, long startMs) {
        if (row.length == 1 || row[0] == 0) {
            return null;
        }
        String name = escaped(new String(row, 1, row.length - 1, UTF_8));
        return utf8("{\"name\":\"" + name + "\",\"window_ms\":" + startMs + "}");
    }

    static byte[] key(long number) {
        return utf8(Long.toString(number));
    }

    /** {@code left} may be null. */
    static byte[] concatenate(byte[] left, byte[] right) {
        if (left == null) {
            return right;
        }
        byte[] both = Arrays.copyOf(left, left.length + right.length);
        System.arraycopy(right, 0, both, left.length, right.length);
        return both;
    }

    private static byte[] entrant(long score, long auction, long bidder) {
        return ByteBuffer.allocate(24).putLong(score).putLong(auction).putLong(bidder).array();
    }

    private static long field(byte[] longs, int at) {
        return ByteBuffer.wrap(longs).getLong(at);
    }

    private static byte[] utf8(String text) {
        return text.getBytes(UTF_8);
    }

    private static String escaped(String text) {
        return new String(JsonStringEncoder.getInstance().quoteAsString(text));
    }

    private static Event parse(byte[] json, boolean withExtra) {
        Event event = new Event();
        try (JsonParser parser = JSON.createParser(json)) {
            parser.nextToken();
            for (String name; (name = parser.nextFieldName()) != null; ) {
                parser.nextToken();
                switch (name) {
                    case "id" -> event.id = parser.getLongValue();
                    case "auction" -> event.auction = parser.getLongValue();
                    case "bidder" -> event.bidder = parser.getLongValue();
                    case "price" -> event.price = parser.getLongValue();
                    case "category" -> event.category = parser.getLongValue();
                    case "time_ms" -> event.timeMs = parser.getLongValue();
                    case "name" -> event.name = parser.getText();
                    case "city" -> event.city = parser.getText();
                    case "state" -> event.state = parser.getText();
                    case "extra" -> event.extra = withExtra ? parser.getText() : null;
                    default -> parser.skipChildren();
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return event;
    }
}
