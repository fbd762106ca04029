#include "runtime/letters.h"

#include "base/text.h"
#include <inttypes.h>
#include <stdlib.h>

#define PREFETCH_BYTES ((size_t)4 << 20)
#define WAIT_MS 100
#define PATIENCE_MS 30000
#define LONGEST_TOPIC_NAME 249
/* What Kafka allows by default. */
#define AHEAD_MS 3600000

static leat_error *describe(leat__letters *letters)
{
    leat__topic_info info = {0};
    leat_error *error = letters->platform->describe_topic(letters->platform, letters->topic, &info);
    if (error) return error;
    if (info.partitions == 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_NOT_FOUND, "there is no topic '%s'", letters->topic),
            "give the application.id of an application that has run, and its bootstrap.servers");
    letters->partitions = info.partitions;
    letters->topic_id = leat__topic_id_hex(info.id);
    return NULL;
}

leat_error *leat__letters_open(const leat_settings *settings, const char *application,
                               leat__letters **out)
{
    leat__letters *letters = calloc(1, sizeof *letters);
    if (!letters) return leat_error_no_memory();
    leat_arena *arena = &letters->arena;
    letters->application = application;
    letters->topic = leat_arena_printf(arena, "%s-dead-letters", application).data;
    letters->marks_topic = leat_arena_printf(arena, "%s" LEAT__REPLAYS_SUFFIX, application).data;
    letters->names[0] = letters->marks_topic;
    leat_error *error = arena->failed ? leat_error_no_memory() : NULL;
    if (!error)
        error = leat__platform_open(settings, application, (leat__log){0}, &letters->platform);
    if (!error) error = describe(letters);
    if (error)
        leat__letters_close(letters);
    else
        *out = letters;
    return error;
}

void leat__letters_close(leat__letters *letters)
{
    if (!letters) return;
    if (letters->platform) letters->platform->close(letters->platform);
    leat_buf_free(&letters->marks);
    leat__arena_release(&letters->arena);
    free(letters);
}

/* One partition, up to where it ended when the reading began. */
typedef struct reading {
    leat__letters *letters;
    leat__place end;
    bool done;
    leat_error *(*take)(struct reading *reading, const leat__message *message);

    /* For letters. */
    const leat__letter_filter *filter;
    leat__letter_visitor *visit;
    void *user;
    bool enough;
} reading;

static leat_error *take_fetch(reading *read, const leat__fetch *fetch)
{
    if (fetch->kind == LEAT__FETCH_ERROR)
        return leat_error_new(LEAT_ERR_KAFKA, "%s", fetch->reason);
    if (fetch->kind == LEAT__FETCH_GONE)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "its records are being deleted");
    leat_error *error = NULL;
    read->done = fetch->kind == LEAT__FETCH_END && fetch->offset >= read->end.offset;
    for (size_t i = 0; i < fetch->message_count && !error && !read->done; i++) {
        const leat__message *message = &fetch->messages[i];
        if (message->offset < read->end.offset) error = read->take(read, message);
        read->done = read->enough || message->offset + 1 >= read->end.offset;
    }
    return error;
}

static leat_error *read_on(reading *read, leat__reader *reader, leat__bell *bell)
{
    leat__platform *platform = read->letters->platform;
    leat_error *error = NULL;
    for (int64_t heard_ms = platform->now_ms(platform); !read->done && !error;) {
        leat__batch *batch = NULL;
        if ((error = platform->reader_poll(reader, &batch))) break;
        for (size_t i = 0; batch && i < batch->fetch_count && !error && !read->done; i++)
            error = take_fetch(read, &batch->fetches[i]);
        if (batch) {
            platform->reader_release(reader, batch);
            heard_ms = platform->now_ms(platform);
        } else if (platform->now_ms(platform) - heard_ms > PATIENCE_MS) {
            error = leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka does not deliver '%s'",
                                   read->end.topic);
        } else {
            platform->bell_wait(platform, bell, WAIT_MS);
        }
    }
    return error;
}

static leat_error *read_partition(reading *read, int64_t which_end)
{
    leat__platform *platform = read->letters->platform;
    leat_error *error = platform->list_offsets(platform, which_end, &read->end, 1);
    if (error || read->end.offset == 0) return error;
    leat__place start = read->end;
    start.offset = LEAT__LOG_START;
    leat__reader *reader = NULL;
    leat__bell *bell = platform->bell_new(platform);
    if (!bell) return leat_error_no_memory();
    read->done = false;
    error = platform->reader_open(platform, PREFETCH_BYTES, bell, &reader);
    if (!error) error = platform->reader_assign(reader, 0, &start);
    if (!error) error = read_on(read, reader, bell);
    platform->reader_close(reader);
    platform->bell_close(platform, bell);
    return error;
}

/* Marks for a dead-letter topic that has since been made again say nothing of this one. */
static leat_error *take_mark(reading *read, const leat__message *message)
{
    leat_bytes key = message->record.key;
    leat__letter_id id;
    if (!key.data || !message->record.value.data) return NULL;
    if (!leat_bytes_equal(message->record.value, LEAT_LITERAL("1")))
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION,
                                             "the mark at offset %" PRId64 " is of another format",
                                             message->offset),
                              "use the release of leat that wrote it");
    if (leat_bytes_equal(leat__next_field(&key, ':'), leat_text(read->letters->topic_id.text)) &&
        leat__letter_id_read(key, &id))
        leat_buf_append(&read->letters->marks, (leat_bytes){&id, sizeof id});
    return read->letters->marks.failed ? leat_error_no_memory() : NULL;
}

/* A replay has ended every earlier transaction, and waits until that shows. */
static leat_error *read_marks(leat__letters *letters)
{
    leat__topic_info info = {0};
    reading read = {.letters = letters, .end.topic = letters->marks_topic, .take = take_mark};
    leat_buf_clear(&letters->marks);
    leat_error *error = letters->platform->describe_topic(letters->platform, read.end.topic, &info);
    if (!error && (info.partitions || letters->replaying))
        error =
            read_partition(&read, letters->replaying ? LEAT__HIGH_WATERMARK : LEAT__LAST_STABLE);
    if (letters->marks.size)
        qsort(letters->marks.data, letters->marks.size / sizeof(leat__letter_id),
              sizeof(leat__letter_id), leat__letter_id_compare);
    return leat_error_wrap(error, "reading '%s'", read.end.topic);
}

/* The group's offsets vouch for the topic, so that a letter cannot name just any. */
static leat_error *look_at_topic(leat__letters *letters, leat__letter_topic *topic)
{
    leat__platform *platform = letters->platform;
    leat__topic_info info = {0};
    leat_error *error = platform->describe_topic(platform, topic->name, &info);
    topic->obstacle = "its topic is gone";
    if (error || !(topic->partitions = info.partitions)) return error;

    size_t count = (size_t)info.partitions;
    leat__place *places = leat__arena_array(&letters->arena, count, sizeof *places);
    if (!places) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++)
        places[i] = (leat__place){.topic = topic->name, .partition = (int32_t)i};
    const char *policy = NULL;
    if ((error = platform->committed_offsets(platform, places, count)) ||
        (error = platform->topic_config(platform, topic->name, LEAT_LIST("cleanup.policy"),
                                        &letters->arena, &policy)))
        return error;
    topic->obstacle = "the application has no offsets in its topic; start it first";
    for (size_t i = 0; i < count; i++)
        if (places[i].offset >= 0) topic->obstacle = NULL;
    if (policy && strstr(policy, "compact"))
        topic->obstacle = "its topic is compacted, so it would replace its key's latest value";
    return NULL;
}

static leat_error *look_at_changelog(leat__letters *letters, leat__letter_topic *topic)
{
    leat_bytes id = leat_text(topic->changelog), part = leat__next_field(&id, ':');
    const char *name = leat_arena_printf(&letters->arena, "%.*s", LEAT_FORMAT(part)).data;
    if (!name) return leat_error_no_memory();
    leat__topic_info info = {0};
    leat_error *error = letters->platform->describe_topic(letters->platform, name, &info);
    leat__topic_id_text present = leat__topic_id_hex(info.id);
    if (!info.partitions || !leat_bytes_equal(id, leat_text(present.text)))
        topic->obstacle = "the state that lacked it is gone, by a reset or a rescale";
    return error;
}

static leat_error *find_topic(leat__letters *letters, const leat__letter *letter, size_t *index)
{
    for (*index = 0; *index < letters->topic_count; ++*index) {
        const leat__letter_topic *known = &letters->topics[*index];
        if (leat_bytes_equal(letter->topic, leat_text(known->name)) &&
            leat_bytes_equal(letter->changelog, leat_text(known->changelog)))
            return NULL;
    }
    if (*index == LEAT__LETTER_TOPICS_MOST)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOO_LARGE, "the letters name over %d topics",
                                             LEAT__LETTER_TOPICS_MOST),
                              "choose one with --topic");
    leat__letter_topic *topic = &letters->topics[*index];
    leat_arena *arena = &letters->arena;
    topic->name = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(letter->topic)).data;
    topic->changelog = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(letter->changelog)).data;
    if (arena->failed) return leat_error_no_memory();
    leat_error *error = look_at_changelog(letters, topic);
    if (!error && !topic->obstacle) error = look_at_topic(letters, topic);
    if (!error) letters->names[++letters->topic_count] = topic->name;
    return leat_error_wrap(error, "the topic '%s'", topic->name);
}

static bool is_topic_name(leat_bytes name)
{
    const char *text = name.data;
    for (size_t i = 0; i < name.size; i++) {
        char lower = leat__to_lower(text[i]);
        bool letter = lower >= 'a' && lower <= 'z';
        if (!letter && !leat__is_digit(lower) && lower != '.' && lower != '_' && lower != '-')
            return false;
    }
    return name.size > 0 && name.size <= LONGEST_TOPIC_NAME;
}

static const char *obstacle_at(const leat__letters *letters, const leat__letter *letter,
                               const leat__letter_topic *topic)
{
    if (topic->obstacle) return topic->obstacle;
    if (topic->partitions != letter->partitions)
        return "its topic has another number of partitions now, so its key may belong elsewhere";
    int64_t ahead_ms = letter->record.timestamp_ms - letters->platform->wall_ms(letters->platform);
    return letter->index < 0 && ahead_ms > AHEAD_MS ? "its timestamp is over an hour ahead" : NULL;
}

static leat_error *take_letter(reading *read, const leat__message *message)
{
    leat__letters *letters = read->letters;
    leat__letter letter = leat__letter_read(message, read->end.partition);
    if (!leat__letter_matches(&letter, read->filter)) return NULL;
    letter.replayed = letters->marks.size && bsearch(&letter.id, letters->marks.data,
                                                     letters->marks.size / sizeof letter.id,
                                                     sizeof letter.id, leat__letter_id_compare);
    size_t index = 0;
    leat_bytes changelog = letter.changelog;
    if (!letter.obstacle.data &&
        !(is_topic_name(letter.topic) && is_topic_name(leat__next_field(&changelog, ':'))))
        letter.obstacle = LEAT_LITERAL("it names no topic");
    if (!letter.obstacle.data && !letter.replayed) {
        leat_error *error = find_topic(letters, &letter, &index);
        if (error) return error;
        letter.obstacle = leat_text(obstacle_at(letters, &letter, &letters->topics[index]));
    }
    return read->visit(&letter, (int32_t)index + 1, &read->enough, read->user);
}

leat_error *leat__letters_scan(leat__letters *letters, const leat__letter_filter *filter,
                               leat__letter_visitor *visit, void *user)
{
    reading read = {
        .letters = letters, .take = take_letter, .filter = filter, .visit = visit, .user = user};
    leat_error *error = read_marks(letters);
    for (int32_t p = 0; p < letters->partitions && !error && !read.enough; p++) {
        read.end = (leat__place){.topic = letters->topic, .partition = p};
        error = read_partition(&read, LEAT__LAST_STABLE);
    }
    return error;
}
