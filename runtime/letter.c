#include "runtime/letter.h"

#include "base/arena.h"
#include "base/text.h"
#include "topology/pack.h"

static int64_t number_in(const leat_record *ours, const char *name)
{
    int64_t number = -1;
    leat__whole_number(leat_record_header(ours, name), &number);
    return number;
}

static const char *obstacle_of(const leat__letter *letter)
{
    if (!letter->reason.data) return "leat did not write it";
    if (!letter->topic.data || !letter->changelog.data || letter->partition < 0 ||
        letter->partition >= letter->partitions)
        return "it does not say where it was read";
    return letter->record.timestamp_ms < 0 ? "it has no timestamp that Kafka would take" : NULL;
}

/* Ours begin at the last reason. Any before it are the record's own, from an earlier letter. */
leat__letter leat__letter_read(const leat__message *message, int32_t partition)
{
    leat__letter letter = {.id = {partition, message->offset},
                           .written_ms = message->record.timestamp_ms,
                           .record = message->record};
    leat_record ours = {0};
    for (size_t i = message->record.header_count; i-- > 0 && !ours.headers;) {
        const leat_header *header = &message->record.headers[i];
        if (!leat_bytes_equal(header->name, LEAT_LITERAL(LEAT_HEADER_REASON))) continue;
        ours = (leat_record){.headers = header, .header_count = message->record.header_count - i};
        letter.record.header_count = i;
    }
    letter.reason = leat_record_header(&ours, LEAT_HEADER_REASON);
    letter.step = leat_record_header(&ours, LEAT_HEADER_STEP);
    letter.topic = leat_record_header(&ours, LEAT_HEADER_TOPIC);
    letter.changelog = leat_record_header(&ours, LEAT_HEADER_CHANGELOG);
    letter.partition = number_in(&ours, LEAT_HEADER_PARTITION);
    letter.partitions = number_in(&ours, LEAT_HEADER_PARTITIONS);
    letter.offset = number_in(&ours, LEAT_HEADER_OFFSET);
    letter.index = number_in(&ours, LEAT_HEADER_INDEX);
    letter.record.timestamp_ms = number_in(&ours, LEAT_HEADER_TIMESTAMP);
    letter.obstacle = leat_record_header(&ours, LEAT_HEADER_NO_REPLAY);
    if (!letter.obstacle.data) letter.obstacle = leat_text(obstacle_of(&letter));
    return letter;
}

bool leat__letter_id_read(leat_bytes text, leat__letter_id *id)
{
    return leat__whole_number(leat__next_field(&text, ':'), &id->partition) &&
           leat__whole_number(text, &id->offset);
}

int leat__letter_id_compare(const void *a, const void *b)
{
    const leat__letter_id *x = a, *y = b;
    if (x->partition != y->partition) return x->partition < y->partition ? -1 : 1;
    return (x->offset > y->offset) - (x->offset < y->offset);
}

static bool is_or_any(leat_bytes text, const char *wanted)
{
    return !wanted || (text.data && leat_bytes_equal(text, leat_text(wanted)));
}

bool leat__letter_matches(const leat__letter *letter, const leat__letter_filter *filter)
{
    bool named = filter->id_count == 0;
    for (size_t i = 0; i < filter->id_count; i++)
        named |= leat__letter_id_compare(&filter->ids[i], &letter->id) == 0;
    if (filter->reason && !(letter->reason.data && memmem(letter->reason.data, letter->reason.size,
                                                          filter->reason, strlen(filter->reason))))
        return false;
    return named && is_or_any(letter->topic, filter->topic) &&
           is_or_any(letter->step, filter->step) && is_or_any(letter->record.key, filter->key) &&
           (filter->partition < 0 || filter->partition == letter->partition) &&
           (!filter->since_ms || letter->written_ms >= filter->since_ms) &&
           (!filter->until_ms || letter->written_ms < filter->until_ms);
}

/* With no key the pack names no sender, so it holds nobody's stream time back. */
static bool pack_alone(const leat_record *original, int64_t wall_ms, leat_arena *arena,
                       leat_record *record)
{
    char *pack = leat__arena_bytes(arena, LEAT__PACK_HEAD_BYTES + leat__pack_bound(original));
    if (!pack) return false;
    leat__pack_write_head(pack, 1);
    size_t size = LEAT__PACK_HEAD_BYTES + leat__pack_write(pack + LEAT__PACK_HEAD_BYTES, original);
    *record = (leat_record){.value = {pack, size}, .timestamp_ms = wall_ms};
    return true;
}

bool leat__letter_replay(const leat__letter *letter, int64_t wall_ms, leat_arena *arena,
                         leat_record *record)
{
    if (letter->index >= 0) return pack_alone(&letter->record, wall_ms, arena, record);
    size_t count = letter->record.header_count;
    leat_header *headers = leat__arena_array(arena, count + 1, sizeof *headers);
    if (!headers) return false;
    if (count) memcpy(headers, letter->record.headers, count * sizeof *headers);
    headers[count] = (leat_header){LEAT_LITERAL(LEAT_HEADER_REPLAY), letter->changelog};
    *record = letter->record;
    record->headers = headers;
    record->header_count = count + 1;
    if (record->timestamp_ms == 0) record->timestamp_ms = 1; /* librdkafka takes 0 for "now". */
    return true;
}
