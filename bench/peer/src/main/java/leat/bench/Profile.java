package leat.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;

/** A customer's profile as binary state: six longs, then the country in UTF-8. */
final class Profile {
    private static final int LINES = 0;
    private static final int RETURNS = 8;
    private static final int UNITS = 16;
    private static final int SPEND_MILLI = 24;
    private static final int FIRST_SEEN_MS = 32;
    private static final int LAST_SEEN_MS = 40;
    private static final int COUNTRY = 48;
    private static final JsonFactory JSON = new JsonFactory();

    private Profile() {}

    private record Sale(long quantity, long priceMilli, long timeMs, byte[] country) {}

    /** Returns the row after a sale. {@code row} is null for a customer's first. */
    static byte[] add(byte[] customer, byte[] json, byte[] row) {
        Sale sale = parse(json);
        ByteBuffer next = ByteBuffer.wrap(copyWithCountry(row, sale));
        next.putLong(LINES, next.getLong(LINES) + 1);
        next.putLong(RETURNS, next.getLong(RETURNS) + (sale.quantity < 0 ? 1 : 0));
        next.putLong(UNITS, next.getLong(UNITS) + sale.quantity);
        next.putLong(SPEND_MILLI, next.getLong(SPEND_MILLI) + sale.quantity * sale.priceMilli);
        if (row == null || sale.timeMs < next.getLong(FIRST_SEEN_MS)) {
            next.putLong(FIRST_SEEN_MS, sale.timeMs);
        }
        if (row == null || sale.timeMs > next.getLong(LAST_SEEN_MS)) {
            next.putLong(LAST_SEEN_MS, sale.timeMs);
        }
        return next.array();
    }

    static byte[] toJson(byte[] customer, byte[] row) {
        ByteBuffer fields = ByteBuffer.wrap(row);
        ByteArrayOutputStream out = new ByteArrayOutputStream(256);
        try (JsonGenerator json = JSON.createGenerator(out)) {
            json.writeStartObject();
            json.writeFieldName("customer");
            json.writeUTF8String(customer, 0, customer.length);
            json.writeNumberField("lines", fields.getLong(LINES));
            json.writeNumberField("returns", fields.getLong(RETURNS));
            json.writeNumberField("units", fields.getLong(UNITS));
            json.writeNumberField("spend_milli", fields.getLong(SPEND_MILLI));
            json.writeNumberField("first_seen_ms", fields.getLong(FIRST_SEEN_MS));
            json.writeNumberField("last_seen_ms", fields.getLong(LAST_SEEN_MS));
            json.writeFieldName("country");
            json.writeUTF8String(row, COUNTRY, row.length - COUNTRY);
            json.writeEndObject();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return out.toByteArray();
    }

    /** The country is that of the latest sale; among equals, the last in byte order. */
    private static byte[] copyWithCountry(byte[] row, Sale sale) {
        int size = sale.country.length;
        if (row != null) {
            int order = Long.compare(sale.timeMs, ByteBuffer.wrap(row).getLong(LAST_SEEN_MS));
            if (order == 0) {
                order = Arrays.compareUnsigned(sale.country, 0, size, row, COUNTRY, row.length);
            }
            if (order <= 0) {
                return row.clone();
            }
        }
        byte[] copy = row == null ? new byte[COUNTRY + size] : Arrays.copyOf(row, COUNTRY + size);
        System.arraycopy(sale.country, 0, copy, COUNTRY, size);
        return copy;
    }

    private static Sale parse(byte[] bytes) {
        long quantity = 0;
        long priceMilli = 0;
        long timeMs = 0;
        byte[] country = {};
        try (JsonParser json = JSON.createParser(bytes)) {
            json.nextToken();
            for (String name; (name = json.nextFieldName()) != null; ) {
                json.nextToken();
                switch (name) {
                    case "quantity" -> quantity = json.getLongValue();
                    case "unit_price" -> priceMilli = thousandths(json);
                    case "time" -> timeMs = epochMillis(json);
                    case "country" -> country = json.getText().getBytes(StandardCharsets.UTF_8);
                    default -> json.skipChildren();
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return new Sale(quantity, priceMilli, timeMs, country);
    }

    private static long thousandths(JsonParser json) throws IOException {
        return json.getDecimalValue().movePointRight(3).longValueExact();
    }

    /** Instant.parse would cost more than the rest of the sale, so the usual form is read here. */
    private static long epochMillis(JsonParser json) throws IOException {
        if (json.getTextLength() != "2010-12-01T08:26:00Z".length()) {
            return Instant.parse(json.getText()).toEpochMilli();
        }
        char[] text = json.getTextCharacters();
        int at = json.getTextOffset();
        int year = pair(text, at) * 100 + pair(text, at + 2);
        long days = LocalDate.of(year, pair(text, at + 5), pair(text, at + 8)).toEpochDay();
        long minutes = (days * 24 + pair(text, at + 11)) * 60 + pair(text, at + 14);
        return (minutes * 60 + pair(text, at + 17)) * 1000;
    }

    private static int pair(char[] text, int at) {
        return (text[at] - '0') * 10 + text[at + 1] - '0';
    }
}
