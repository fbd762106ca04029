/* leat_kafka_check(). Nothing here may disturb a running application:
 *
 *   right                      how it is tried
 *   Read on a topic            a fetch at the end of a partition, outside any group
 *   DescribeConfigs            reading the settings
 *   Write, Delete, the group   the broker lists what it would allow (KIP-430), since trying would
 *                              leave a record, or start a rebalance
 *   Create                     a creation that is only validated
 *   transactional ids          starting a producer under a random id with the prefix */
#include "runtime/needs.h"

#include "base/options.h"
#include "base/text.h"
#include "runtime/trials.h"
#include <inttypes.h>
#include <leat/kafka.h>
#include <stdarg.h>

#define PREFETCH_BYTES ((size_t)1 << 20)
#define FETCH_PATIENCE_MS 20000
#define WAIT_MS 100

typedef struct checker {
    leat_kafka_check_options options;
    leat__config config;
    leat__layout *layout;
    leat__platform *platform;
    leat__bell *bell;
    leat__reader *reader;
    leat_arena arena;
    const char *resource, *name; /* What is being checked. */
    size_t faults;
    bool counted; /* The layout is resolved. */
} checker;

typedef struct sighting {
    leat__topic_info info;
    bool hidden; /* It may not even be described. */
} sighting;

LEAT_PRINTF(4, 5)
static void find(checker *self, leat_kafka_verdict verdict, const char *operation,
                 const char *format, ...)
{
    char text[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(text, format, arguments);
    va_end(arguments);
    self->faults += verdict >= LEAT_KAFKA_MISSING;
    leat_kafka_finding finding = {verdict, self->resource, self->name, operation, text};
    if (self->options.visit) self->options.visit(&finding, self->options.user);
}

/* Reports each of `rights`. The broker has said nothing of those in `unknown`. */
static void find_rights(checker *self, uint32_t rights, uint32_t denied, uint32_t unknown)
{
    const char *prefix = strcmp(self->resource, LEAT__ID_RESOURCE) == 0 ? " prefix" : "";
    while (rights) {
        uint32_t right = rights & -rights;
        const char *name = leat__right_take(&rights), *remark = "";
        leat_kafka_verdict verdict = LEAT_KAFKA_OK;
        if (right & denied) {
            verdict = LEAT_KAFKA_MISSING;
            if (right == LEAT__DELETE) remark = ", or else set topics.trimmed.by=retention";
        } else if (right & unknown) {
            verdict = LEAT_KAFKA_NOTE;
            remark = " cannot be checked";
        }
        find(self, verdict, name, "%s on %s%s '%s'%s", name, self->resource, prefix, self->name,
             remark);
    }
}

/* Takes `error`, and returns it unless it is a refusal, which sets `right` in `*denied`. */
static leat_error *note_refusal(leat_error *error, uint32_t right, uint32_t *denied)
{
    if (!leat__kafka_forbade(error)) return error;
    *denied |= right;
    leat_error_free(error);
    return NULL;
}

/* Takes `error`. One that Kafka gave is a finding, and any other ends the check. */
static leat_error *find_failure(checker *self, leat_error *error)
{
    if (leat_error_get_code(error) != LEAT_ERR_KAFKA) return error;
    find(self, LEAT_KAFKA_WRONG, NULL, "%s '%s': %s", self->resource, self->name,
         leat_error_message(error));
    leat_error_free(error);
    return NULL;
}

static leat_error *await_fetch(checker *self)
{
    leat__platform *platform = self->platform;
    for (int64_t end_ms = platform->now_ms(platform) + FETCH_PATIENCE_MS;
         platform->now_ms(platform) < end_ms;) {
        leat__batch *batch = NULL;
        leat_error *error = platform->reader_poll(self->reader, &batch);
        if (batch && batch->fetches->kind == LEAT__FETCH_ERROR)
            error = leat_error_new(LEAT_ERR_KAFKA, "%s", batch->fetches->reason);
        platform->reader_release(self->reader, batch);
        if (batch || error) return error;
        platform->bell_wait(platform, self->bell, WAIT_MS);
    }
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka does not deliver the topic '%s'",
                          self->name);
}

static leat_error *try_reading(checker *self)
{
    leat__platform *platform = self->platform;
    leat__place end = {.topic = self->name};
    leat_error *error = platform->list_offsets(platform, LEAT__LAST_STABLE, &end, 1);
    if (error || (error = platform->reader_assign(self->reader, 0, &end))) return error;
    error = await_fetch(self);
    platform->reader_unassign(self->reader, 0, 0);
    return error;
}

/* Why a setting that is `value`, and not as planned, will not do; NULL if it will. */
static const char *harm_of(const checker *self, const leat__topic *topic, const char *key,
                           const char *value)
{
    bool state = leat__topic_holds_state(topic);
    bool kept = state || topic->kind == LEAT__TOPIC_DEAD_LETTERS || topic->kind == LEAT__TOPIC_PLAN;
    if (kept && strcmp(key, "cleanup.policy") == 0) return "records would be lost";
    if (!state) return NULL;
    if (strcmp(key, "retention.bytes") == 0 && value[0] != '-') return "records would be lost";
    if (strcmp(key, "message.timestamp.type") == 0) return "its sink needs the broker's clock";
    bool endless = self->config.by_retention && strcmp(key, "retention.ms") == 0 && value[0] == '-';
    return endless ? "it would grow for ever" : NULL;
}

typedef struct comparison {
    const char **keys, **planned, **values;
} comparison;

static leat_error *read_settings(checker *self, const char *const *settings, comparison *out)
{
    size_t count = 0;
    while (settings[count])
        count++;
    const char **room = leat__arena_array(&self->arena, 3 * (count + 1), sizeof *room);
    if (!room) return leat_error_no_memory();
    *out = (comparison){room, room + count + 1, room + 2 * (count + 1)};
    for (size_t i = 0; i < count; i++) {
        size_t size = strcspn(settings[i], "=");
        out->keys[i] = leat_arena_printf(&self->arena, "%.*s", (int)size, settings[i]).data;
        out->planned[i] = settings[i] + size + (settings[i][size] != '\0');
    }
    if (self->arena.failed) return leat_error_no_memory();
    return self->platform->topic_config(self->platform, self->name, out->keys, &self->arena,
                                        out->values);
}

static void compare(checker *self, const leat__topic *topic, int32_t partitions,
                    const comparison *settings)
{
    bool exact =
        topic->kind == LEAT__TOPIC_PLAN || (self->counted && leat__topic_holds_state(topic));
    int32_t needed = topic->kind == LEAT__TOPIC_PLAN ? 1 : topic->partitions;
    if (exact && partitions != needed)
        find(self, LEAT_KAFKA_WRONG, NULL,
             "topic '%s' has %" PRId32 " partition%s, and needs %" PRId32, self->name, partitions,
             partitions == 1 ? "" : "s", needed);
    else
        find(self, LEAT_KAFKA_OK, NULL, "topic '%s' exists", self->name);
    for (size_t i = 0; settings->keys && settings->keys[i]; i++) {
        const char *value = settings->values[i];
        if (!value || strcmp(value, settings->planned[i]) == 0) continue;
        const char *harm = harm_of(self, topic, settings->keys[i], value);
        find(self, harm ? LEAT_KAFKA_WRONG : LEAT_KAFKA_NOTE, NULL,
             "topic '%s' has %s=%s, and the plan says %s%s%s", self->name, settings->keys[i], value,
             settings->planned[i], harm ? ": " : "", harm ? harm : "");
    }
}

static leat_error *check_absent(checker *self, const leat__topic *topic,
                                const char *const *settings)
{
    bool made = !leat__topic_is_input(topic) || (topic->written && topic->partitions);
    int32_t partitions = topic->partitions ? topic->partitions : 1;
    leat_error *error =
        made ? leat__kafka_try_create(self->platform, self->name, partitions, settings) : NULL;
    if (error && leat_error_get_code(error) != LEAT_ERR_KAFKA) return error;
    if (made && !error)
        find(self, LEAT_KAFKA_NOTE, NULL,
             "topic '%s' does not exist, but a node may create it; check its rights then",
             self->name);
    else if (!made || leat__kafka_forbade(error))
        find(self, LEAT_KAFKA_MISSING, NULL, "topic '%s' does not exist", self->name);
    else
        find(self, LEAT_KAFKA_MISSING, NULL, "topic '%s' does not exist: %s", self->name,
             leat_error_message(error));
    leat_error_free(error);
    return NULL;
}

static leat_error *check_topic(checker *self, const leat__topic *topic, const sighting *seen)
{
    leat__topic_settings room;
    const char *const *settings = leat__topic_settings_of(topic, &self->config, &room);
    self->resource = LEAT__TOPIC_RESOURCE;
    self->name = topic->name;
    if (!seen->hidden && !seen->info.partitions) return check_absent(self, topic, settings);

    uint32_t rights = leat__topic_rights(topic, &self->config);
    /* Any of these would have shown the topic. */
    uint32_t denied = seen->hidden ? LEAT__READ | LEAT__WRITE | LEAT__DELETE : seen->info.denied;
    uint32_t unknown = seen->info.told ? 0 : LEAT__WRITE | LEAT__DELETE;
    comparison compared = {0};
    leat_error *error = NULL;
    if (rights & ~denied & LEAT__DESCRIBE_CONFIGS)
        error =
            note_refusal(read_settings(self, settings, &compared), LEAT__DESCRIBE_CONFIGS, &denied);
    if (!error && (rights & ~denied & LEAT__READ))
        error = note_refusal(try_reading(self), LEAT__READ, &denied);
    if (error) unknown = rights;
    if (!seen->hidden) compare(self, topic, seen->info.partitions, &compared);
    find_rights(self, rights, denied, unknown);
    return find_failure(self, error);
}

static leat_error *count_partitions(checker *self, const sighting *seen)
{
    leat__layout *layout = self->layout;
    const char *first = NULL;
    for (size_t i = 0; i < layout->topic_count; i++) {
        leat__topic *topic = &layout->topics[i];
        if (!leat__topic_is_input(topic)) continue;
        if (seen[i].info.partitions) topic->partitions = seen[i].info.partitions;
        if (!topic->partitions) return NULL; /* That is a finding of its own. */
        if (!first) first = topic->name;
    }
    leat_error *error = leat__layout_resolve(layout);
    self->counted = !error;
    if (leat_error_get_code(error) != LEAT_ERR_TOPOLOGY) return error;
    self->resource = LEAT__TOPIC_RESOURCE;
    self->name = first;
    find(self, LEAT_KAFKA_WRONG, NULL, "%s", leat_error_message(error));
    leat_error_free(error);
    return NULL;
}

static leat_error *check_topics(checker *self)
{
    leat__platform *platform = self->platform;
    const leat__layout *layout = self->layout;
    sighting *seen = leat__arena_array(&self->arena, layout->topic_count, sizeof *seen);
    if (!seen || !(self->bell = platform->bell_new(platform))) return leat_error_no_memory();
    leat_error *error = NULL;
    for (size_t i = 0; i < layout->topic_count && !error; i++) {
        uint32_t denied = 0;
        error = platform->describe_topic(platform, layout->topics[i].name, &seen[i].info);
        error = note_refusal(error, LEAT__DESCRIBE, &denied);
        seen[i].hidden = denied != 0;
    }
    if (!error) error = count_partitions(self, seen);
    if (!error) error = platform->reader_open(platform, PREFETCH_BYTES, self->bell, &self->reader);
    for (size_t i = 0; i < layout->topic_count && !error; i++)
        error = check_topic(self, &layout->topics[i], &seen[i]);
    return error;
}

static leat_error *check_group(checker *self)
{
    uint32_t denied = 0;
    bool told = false;
    self->resource = LEAT__GROUP_RESOURCE;
    self->name = self->layout->application;
    leat_error *error = leat__kafka_group_denials(self->platform, &denied, &told);
    if (!(error = note_refusal(error, LEAT__READ, &denied)))
        find_rights(self, LEAT__READ, denied, told ? 0 : LEAT__READ);
    return find_failure(self, error);
}

static leat_error *check_ids(checker *self)
{
    leat__platform *platform = self->platform;
    self->resource = LEAT__ID_RESOURCE;
    self->name = leat__id_prefix(self->layout, &self->arena);
    if (!self->name) return leat_error_no_memory();
    const char *id = leat_arena_printf(&self->arena, "%scheck-%016" PRIx64, self->name,
                                       platform->random(platform))
                         .data;
    if (!id) return leat_error_no_memory();
    uint32_t denied = 0;
    leat_error *error = note_refusal(platform->fence(platform, &id, 1), LEAT__WRITE, &denied);
    if (!error) find_rights(self, LEAT__WRITE, denied, 0);
    return find_failure(self, error);
}

leat_error *leat_kafka_check(leat_topology *topology, const leat_settings *settings,
                             const leat_kafka_check_options *options)
{
    checker self = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_kafka_check_options, &self.options, options);
    if (error || (error = leat__needs_layout(topology, settings, &self.layout))) return error;
    self.config = leat__config_read(settings);
    error = leat__platform_open(settings, self.layout->application, (leat__log){0}, &self.platform);
    if (!error) error = check_topics(&self);
    if (!error) error = check_group(&self);
    if (!error) error = check_ids(&self);
    if (!error && self.faults)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_KAFKA,
                           "%zu thing%s that '%s' needs of Kafka %s missing or wrong", self.faults,
                           self.faults == 1 ? "" : "s", self.layout->application,
                           self.faults == 1 ? "is" : "are"),
            "give Kafka's administrator what the command `plan` prints");
    if (self.reader) self.platform->reader_close(self.reader);
    if (self.bell) self.platform->bell_close(self.platform, self.bell);
    if (self.platform) self.platform->close(self.platform);
    leat__layout_free(self.layout);
    leat__arena_release(&self.arena);
    return error;
}
