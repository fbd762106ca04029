#include "cli/command_letters.h"

#include "base/text.h"
#include "base/url.h"
#include <inttypes.h>
#include <leat/json.h>

enum {
    KEY_COLUMN_BYTES = 32,
    REASON_COLUMN_BYTES = 100,
    SHOWN_BYTES = 2000
};

const char *leat__letter_state(const leat__letter *letter)
{
    if (letter->replayed) return "replayed";
    return letter->obstacle.data ? "unreplayable" : "waiting";
}

/* Printing escapes the rest, but would stop at a NUL. */
static const char *shown(leat_bytes bytes, size_t most, leat_arena *arena)
{
    if (!bytes.data) return "-";
    leat_buf text = leat_arena_buf(arena);
    for (const char *at = bytes.data; at < (const char *)bytes.data + bytes.size; at++) {
        if (text.size >= most && (*at & 0xC0) != 0x80) {
            leat_buf_printf(&text, "...");
            break;
        }
        leat_buf_append(&text, *at ? (leat_bytes){at, 1} : LEAT_LITERAL("\\x00"));
    }
    leat_buf_append(&text, (leat_bytes){"", 1});
    return text.failed ? "?" : text.data;
}

static const char *origin_of(const leat__letter *letter, leat_arena *arena)
{
    if (!letter->topic.data) return "-";
    leat_buf text = leat_arena_buf(arena);
    leat_buf_printf(&text, "%s:%" PRId64 ":%" PRId64, shown(letter->topic, SHOWN_BYTES, arena),
                    letter->partition, letter->offset);
    if (letter->index >= 0) leat_buf_printf(&text, ":%" PRId64, letter->index);
    return text.failed ? "?" : text.data;
}

void leat__letter_add_row(leat__text_table *table, const leat__letter *letter, leat_arena *arena)
{
    static const char *const headings[] = {"ID",  "WRITTEN", "STATE", "FROM",
                                           "KEY", "STEP",    "REASON"};
    table->columns = sizeof headings / sizeof *headings;
    while (table->count < table->columns && !table->cells.failed)
        leat__text_table_add(table, "%s", headings[table->count]);
    leat__text_table_add(table, "%" PRId64 ":%" PRId64, letter->id.partition, letter->id.offset);
    leat__text_table_add(table, "%s", leat__time_text(letter->written_ms).text);
    leat__text_table_add(table, "%s", leat__letter_state(letter));
    leat__text_table_add(table, "%s", origin_of(letter, arena));
    leat__text_table_add(table, "%s", shown(letter->record.key, KEY_COLUMN_BYTES, arena));
    leat__text_table_add(table, "%s", shown(letter->step, KEY_COLUMN_BYTES, arena));
    leat__text_table_add(table, "%s", shown(letter->reason, REASON_COLUMN_BYTES, arena));
}

void leat__letter_print(const leat__letter *letter, leat_arena *arena)
{
    const leat_record *record = &letter->record;
    leat__print_line("Letter     %" PRId64 ":%" PRId64, letter->id.partition, letter->id.offset);
    leat__print_line("Written    %s", leat__time_text(letter->written_ms).text);
    if (letter->obstacle.data)
        leat__print_line("State      unreplayable: %s",
                         shown(letter->obstacle, SHOWN_BYTES, arena));
    else
        leat__print_line("State      %s", leat__letter_state(letter));
    leat__print_line("From       %s", origin_of(letter, arena));
    leat__print_line("Step       %s", shown(letter->step, SHOWN_BYTES, arena));
    leat__print_line("Reason     %s", shown(letter->reason, SHOWN_BYTES, arena));
    leat__print_line("Timestamp  %s", leat__time_text(record->timestamp_ms).text);
    for (size_t i = 0; i < record->header_count; i++)
        leat__print_line("Header     %s: %s", shown(record->headers[i].name, SHOWN_BYTES, arena),
                         shown(record->headers[i].value, SHOWN_BYTES, arena));
    leat__print_line("Key        %s", shown(record->key, SHOWN_BYTES, arena));
    leat__print_line("Value      %s", shown(record->value, SHOWN_BYTES, arena));
}

/* As NAME if it is UTF-8 or null, and else as NAME_base64. */
static void put_bytes(leat_buf *out, const char *name, leat_bytes bytes, leat_arena *arena)
{
    if (!bytes.data || leat__utf8_prefix(bytes) == bytes.size) {
        leat_json_put_string(out, name, bytes);
        return;
    }
    leat_buf text = leat_arena_buf(arena);
    leat__base64_encode(bytes, false, &text);
    leat_json_put_string(out, leat_arena_printf(arena, "%s_base64", name).data,
                         leat_buf_bytes(&text));
}

static void put_number(leat_buf *out, const char *name, int64_t number)
{
    if (number < 0)
        leat_json_put_null(out, name);
    else
        leat_json_put_int64(out, name, number);
}

leat_error *leat__letter_print_json(const leat__letter *letter, leat_arena *arena)
{
    const leat_record *record = &letter->record;
    leat_buf json = leat_arena_buf(arena), *out = &json;
    leat_json_begin_object(out, NULL);
    leat_json_put_string(
        out, "id",
        leat_arena_printf(arena, "%" PRId64 ":%" PRId64, letter->id.partition, letter->id.offset));
    put_number(out, "written_ms", letter->written_ms);
    leat_json_put_string(out, "state", leat_text(leat__letter_state(letter)));
    put_bytes(out, "obstacle", letter->obstacle, arena);
    put_bytes(out, "reason", letter->reason, arena);
    put_bytes(out, "step", letter->step, arena);
    put_bytes(out, "topic", letter->topic, arena);
    put_number(out, "partition", letter->partition);
    put_number(out, "offset", letter->offset);
    put_number(out, "index", letter->index);
    put_number(out, "timestamp_ms", record->timestamp_ms);
    put_bytes(out, "key", record->key, arena);
    put_bytes(out, "value", record->value, arena);
    leat_json_begin_array(out, "headers");
    for (size_t i = 0; i < record->header_count; i++) {
        leat_json_begin_object(out, NULL);
        put_bytes(out, "name", record->headers[i].name, arena);
        put_bytes(out, "value", record->headers[i].value, arena);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat_json_end_object(out);
    return arena->failed ? leat_error_no_memory() : leat__print_document(out);
}
