/* The registry's REST calls, and the cache of schemas by id. An id never changes its meaning, so
 * entries stay. Threads that miss at once each ask, rather than wait for one another's timeouts. */
#include "base/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/avro.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/id_map.h"
#include "base/options.h"
#include "base/registry_http.h"
#include "base/url.h"

#define MOST_REFERENCE_DEPTH 32
#define UNKNOWN_SLOTS 64
#define UNKNOWN_MS 1000
#define CATCH_UP_MS 500
/* Registries count upwards, so a larger id is stray bytes, and not worth a wait. */
#define LIKELY_IDS (1 << 24)

struct leat_registry {
    leat__registry_http *http;
    leat__id_map schemas;
    /* Ids that the registry lacked just now, so that a run of bad records is not a run of requests.
     * Each word is an id above the low half of the time. */
    _Atomic uint64_t unknown[UNKNOWN_SLOTS];
};

typedef struct entry {
    leat__id_entry link;
    leat_registry_schema schema;
    leat_avro_schema *avro;
    leat_error *problem; /* Why it is of no use, if so. */
    char text[];
} entry;

/* One call of the public interface, which may take several requests. */
typedef struct call {
    leat_registry *registry;
    int64_t deadline_ms;
    leat_arena arena;
} call;

static const char *const format_names[] = {"AVRO", "PROTOBUF", "JSON"};
#define FORMATS (sizeof format_names / sizeof *format_names)

const char *leat__registry_format_name(int64_t format)
{
    return format_names[format];
}

static void free_entry(void *pointer)
{
    entry *known = pointer;
    leat_avro_schema_free(known->avro);
    leat_error_free(known->problem);
    free(known);
}

leat_error *leat_registry_open(const char *urls, const leat_registry_options *options,
                               leat_registry **out)
{
    leat_registry *registry = calloc(1, sizeof *registry);
    if (!registry) return leat_error_no_memory();
    leat_error *error = leat__registry_http_open(urls, options, &registry->http);
    if (error)
        free(registry);
    else
        *out = registry;
    return error;
}

void leat_registry_close(leat_registry *registry)
{
    if (!registry) return;
    leat__id_map_clear(&registry->schemas, free_entry);
    leat__registry_http_close(registry->http);
    free(registry);
}

leat_error *leat__registry_check_subject(const char *subject)
{
    /* Servers take dots for steps along the path, even escaped ones. */
    if (subject && *subject && strcmp(subject, ".") != 0 && strcmp(subject, "..") != 0) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_ARGUMENT, "'%s' cannot be a subject", subject ? subject : ""),
        "give one such as 'sales-value'");
}

leat_error *leat__registry_check_references(const leat_registry_reference *references, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!references || !references[i].name || !references[i].subject)
            return leat_error_new(LEAT_ERR_ARGUMENT, "a reference needs a name and a subject");
    return NULL;
}

static call begin(leat_registry *registry)
{
    return (call){registry, .deadline_ms = leat__registry_deadline_ms(registry->http)};
}

static leat_error *ask(call *c, const char *path, leat_bytes payload, leat_json *answer)
{
    if (c->arena.failed) return leat_error_no_memory();
    return leat__registry_ask(c->registry->http, path, payload, c->deadline_ms, &c->arena, answer);
}

static leat_error *ask_subject(call *c, const char *subject, const char *rest, leat_bytes payload,
                               leat_json *answer)
{
    leat_error *error = leat__registry_check_subject(subject);
    if (error) return error;
    leat_buf path = leat_arena_buf(&c->arena);
    leat_buf_printf(&path, "/subjects/");
    leat__percent_encode(leat_text(subject), "", &path);
    leat_buf_printf(&path, "%s", rest);
    return ask(c, path.data, payload, answer);
}

static leat_error *lacks(const leat_arena *arena, const char *field)
{
    if (arena->failed) return leat_error_no_memory();
    return leat_error_new(LEAT_ERR_SETTING, "the schema registry's answer has no proper \"%s\"",
                          field);
}

static bool read_id(leat_json answer, int32_t *id)
{
    int64_t number;
    if (!leat_json_to_int64(leat_json_field(answer, "id"), &number)) return false;
    if (number < 0 || number > INT32_MAX) return false;
    *id = (int32_t)number;
    return true;
}

/* NULL unless it is a string that C can hold. */
static const char *read_text(leat_json answer, const char *field, leat_arena *arena)
{
    leat_bytes text;
    if (!leat_json_to_string(leat_json_field(answer, field), arena, &text)) return NULL;
    if (memchr(text.data, 0, text.size)) return NULL;
    return leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
}

static leat_error *learn(call *c, int32_t id, leat_json answer, int depth, entry **out);

static leat_error *get_version(call *c, const char *subject, const char *rest, int depth,
                               entry **out)
{
    leat_json answer = {0};
    int32_t id;
    leat_error *error = ask_subject(c, subject, rest, LEAT_NULL, &answer);
    if (error) return error;
    if (!read_id(answer, &id)) return lacks(&c->arena, "id");
    *out = leat__id_map_find(&c->registry->schemas, id);
    return *out ? NULL : learn(c, id, answer, depth, out);
}

static leat_error *get_reference(call *c, leat_json reference, int depth,
                                 const leat_avro_schema **out)
{
    int64_t version;
    const char *subject = read_text(reference, "subject", &c->arena);
    if (!subject || !leat_json_to_int64(leat_json_field(reference, "version"), &version))
        return lacks(&c->arena, "references");
    if (depth == MOST_REFERENCE_DEPTH)
        return leat_error_new(LEAT_ERR_SETTING, "references go over %d deep", MOST_REFERENCE_DEPTH);
    /* Records outlive their schemas, so a version that was softly deleted still counts. */
    const char *rest =
        leat_arena_printf(&c->arena, "/versions/%" PRId64 "?deleted=true", version).data;
    entry *known = NULL;
    leat_error *error =
        rest ? get_version(c, subject, rest, depth + 1, &known) : leat_error_no_memory();
    if (known && !(*out = known->avro))
        error = known->problem ? leat__error_copy(known->problem)
                               : leat_error_new(LEAT_ERR_BAD_RECORD, "it is not Avro");
    /* Not the id's absence, which a caller would blame on the record. */
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND)
        error = leat__error_recode(error, LEAT_ERR_SETTING);
    return depth ? error : leat_error_wrap(error, "its reference to '%.200s'", subject);
}

static leat_error *parse_avro(call *c, entry *fresh, leat_json answer, int depth)
{
    leat_json list = leat_json_field(answer, "references"), reference;
    size_t count = 0;
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &reference);)
        count++;
    const leat_avro_schema **schemas = leat__arena_array(&c->arena, count + 1, sizeof *schemas);
    if (!schemas) return leat_error_no_memory();
    leat_error *error = NULL;
    for (size_t cursor = 0, i = 0; !error && leat_json_next(list, &cursor, NULL, &reference); i++)
        error = get_reference(c, reference, depth, &schemas[i]);
    if (error) return error;
    error = leat__avro_schema_new(leat_text(fresh->text), schemas, true, &fresh->avro);
    fresh->schema.avro = fresh->avro;
    return leat__error_recode(error, LEAT_ERR_BAD_RECORD);
}

static leat_error *learn(call *c, int32_t id, leat_json answer, int depth, entry **out)
{
    const char *text = read_text(answer, "schema", &c->arena);
    const char *name = read_text(answer, "schemaType", &c->arena);
    if (!text || c->arena.failed) return lacks(&c->arena, "schema");
    size_t format = 0, size = strlen(text) + 1;
    while (name && format < FORMATS && strcmp(name, format_names[format]) != 0)
        format++;
    entry *fresh = calloc(1, sizeof *fresh + size);
    if (!fresh) return leat_error_no_memory();
    fresh->link.id = id;
    fresh->schema =
        (leat_registry_schema){id, (int32_t)format, .text = memcpy(fresh->text, text, size)};
    leat_error *error = NULL;
    if (format == FORMATS) error = leat_error_new(LEAT_ERR_BAD_RECORD, "its type is %.60s", name);
    if (format == LEAT_REGISTRY_AVRO) error = parse_avro(c, fresh, answer, depth);
    if (error && leat_error_get_code(error) != LEAT_ERR_BAD_RECORD) {
        free_entry(fresh);
        return error;
    }
    fresh->problem = error;
    *out = leat__id_map_add(&c->registry->schemas, &fresh->link, free_entry);
    return NULL;
}

static leat_error *no_such_id(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "the schema registry does not have it"),
        "use the registry that the record's producer used");
}

/* With `patient`, it asks a second time: a server behind a load balancer may trail the one that
 * gave the producer its id. */
static leat_error *ask_for_id(call *c, int32_t id, bool patient, leat_json *answer)
{
    const char *path = leat_arena_printf(&c->arena, "/schemas/ids/%" PRId32, id).data;
    leat_error *error = ask(c, path, LEAT_NULL, answer);
    if (!patient || leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    for (struct timespec left = {.tv_nsec = CATCH_UP_MS * 1000000L}; nanosleep(&left, &left);)
        continue;
    c->deadline_ms += CATCH_UP_MS;
    return ask(c, path, LEAT_NULL, answer);
}

static leat_error *fetch(leat_registry *registry, int32_t id, entry **out)
{
    _Atomic uint64_t *slot = &registry->unknown[(uint32_t)id % UNKNOWN_SLOTS];
    uint64_t noted = atomic_load(slot);
    bool missed = noted && noted >> 32 == (uint32_t)id;
    uint32_t since_ms = (uint32_t)leat__clock_ms(CLOCK_MONOTONIC) - (uint32_t)noted;
    if (id < 0 || (missed && since_ms < UNKNOWN_MS)) return no_such_id();

    call c = begin(registry);
    leat_json answer = {0};
    leat_error *error = ask_for_id(&c, id, !missed && id < LIKELY_IDS, &answer);
    if (!error) error = learn(&c, id, answer, 0, out);
    leat__arena_release(&c.arena);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    atomic_store(slot, (uint64_t)id << 32 | (uint32_t)leat__clock_ms(CLOCK_MONOTONIC));
    return no_such_id();
}

static leat_error *lend(const entry *known, leat_error *error, const leat_registry_schema **schema)
{
    if (!known) return error;
    if (!known->problem) *schema = &known->schema;
    return leat__error_copy(known->problem);
}

leat_error *leat_registry_get(leat_registry *registry, int32_t id,
                              const leat_registry_schema **schema)
{
    entry *known = leat__id_map_find(&registry->schemas, id);
    leat_error *error = known ? NULL : fetch(registry, id, &known);
    return leat_error_wrap(lend(known, error, schema), "schema %" PRId32, id);
}

leat_error *leat_registry_latest(leat_registry *registry, const char *subject,
                                 const leat_registry_schema **schema)
{
    call c = begin(registry);
    entry *known = NULL;
    leat_error *error = get_version(&c, subject, "/versions/latest", 0, &known);
    leat__arena_release(&c.arena);
    error = lend(known, error, schema);
    if (leat_error_get_code(error) == LEAT_ERR_BAD_RECORD)
        error = leat__error_recode(error, LEAT_ERR_SETTING);
    return leat_error_wrap(error, "the latest schema of '%.200s'", subject ? subject : "");
}

static leat_error *write_draft(const leat_registry_draft *given, leat_buf *out)
{
    leat_registry_draft draft;
    leat_error *error = LEAT__OPTIONS_READ(leat_registry_draft, &draft, given);
    if (!error) error = leat__registry_check_references(draft.references, draft.reference_count);
    if (error) return error;
    if (!draft.text || (size_t)draft.format >= FORMATS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a draft needs a text and a known format");
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "schema", leat_text(draft.text));
    leat_json_put_string(out, "schemaType", leat_text(format_names[draft.format]));
    leat_json_begin_array(out, "references");
    for (size_t i = 0; i < draft.reference_count; i++) {
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "name", leat_text(draft.references[i].name));
        leat_json_put_string(out, "subject", leat_text(draft.references[i].subject));
        leat_json_put_int64(out, "version", draft.references[i].version);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat_json_end_object(out);
    return out->failed ? leat_error_no_memory() : NULL;
}

static leat_error *post(leat_registry *registry, const char *subject, const char *rest,
                        const leat_registry_draft *draft, int32_t *id, int64_t *version)
{
    call c = begin(registry);
    leat_buf payload = leat_arena_buf(&c.arena);
    leat_json answer = {0};
    int32_t found = 0;
    leat_error *error = write_draft(draft, &payload);
    if (!error) error = ask_subject(&c, subject, rest, leat_buf_bytes(&payload), &answer);
    if (!error && !read_id(answer, &found)) error = lacks(&c.arena, "id");
    if (!error && version && !leat_json_to_int64(leat_json_field(answer, "version"), version))
        error = lacks(&c.arena, "version");
    if (!error) *id = found;
    leat__arena_release(&c.arena);
    return error;
}

leat_error *leat_registry_register(leat_registry *registry, const char *subject,
                                   const leat_registry_draft *draft, int32_t *id)
{
    return leat_error_wrap(post(registry, subject, "/versions", draft, id, NULL),
                           "cannot register a schema under '%.200s'", subject ? subject : "");
}

leat_error *leat_registry_look_up(leat_registry *registry, const char *subject,
                                  const leat_registry_draft *draft, int32_t *id, int64_t *version)
{
    return leat_error_wrap(post(registry, subject, "", draft, id, version),
                           "cannot find the schema under '%.200s'", subject ? subject : "");
}
