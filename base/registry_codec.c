/* Confluent's wire format. For each id that it meets, a codec works out once how to read such
 * records, or why it cannot; and once, what to put before the records that it writes. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/avro.h"
#include "base/error.h"
#include "base/id_map.h"
#include "base/options.h"
#include "base/proto_path.h"
#include "base/protobuf.h"
#include "base/registry.h"

#define FRAME_BYTES 5

typedef struct reading {
    leat__id_entry link;
    leat_error *problem;
    const leat_avro_type *writer;
    leat__avro_step *plan;
    leat__proto_path *path;
    leat_arena arena;
} reading;

typedef struct heading {
    const leat_avro_schema *avro;
    size_t size;
    char bytes[FRAME_BYTES + LEAT__PROTO_PATH_BYTES];
} heading;

struct leat_registry_codec {
    leat_registry *registry;
    leat_registry_codec_options options; /* With strings of its own. */
    int32_t format;                      /* A leat_registry_format. */
    leat_serde serde;
    leat_arena arena;
    _Atomic(heading *) heading;
    leat__id_map readings;
};

leat_error *leat_registry_unframe(leat_bytes bytes, int32_t *id, leat_bytes *rest)
{
    const uint8_t *at = bytes.data;
    if (!at) return leat_error_new(LEAT_ERR_BAD_RECORD, "it is null, and so has no schema id");
    if (bytes.size < FRAME_BYTES || at[0] != 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_BAD_RECORD,
                           "it does not begin with a zero byte and a schema id"),
            "if no schema registry's serializer wrote it, read it with the serde of its format");
    *id = (int32_t)((uint32_t)at[1] << 24 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 8 | at[4]);
    *rest = (leat_bytes){at + FRAME_BYTES, bytes.size - FRAME_BYTES};
    return NULL;
}

static leat_error *check_format(const leat_registry_codec *codec,
                                const leat_registry_schema *schema)
{
    if (schema->format == codec->format) return NULL;
    return leat_error_new(LEAT_ERR_BAD_RECORD, "its type is %s, and not %s",
                          leat__registry_format_name(schema->format),
                          leat__registry_format_name(codec->format));
}

static leat_error *find_message(const leat_registry_codec *codec, const char *schema,
                                leat__proto_path *path)
{
    leat_arena scratch = {0};
    bool found = leat__proto_path_find(schema, codec->options.message, &scratch, path);
    bool failed = scratch.failed;
    leat__arena_release(&scratch);
    if (found || failed) return found ? NULL : leat_error_no_memory();
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "it has no message '%.200s'", codec->options.message),
        "if the message has another name there, give that as the codec's `message`");
}

/* Reading. */

static void free_reading(void *pointer)
{
    reading *way = pointer;
    leat_error_free(way->problem);
    leat__arena_release(&way->arena);
    free(way);
}

static leat_error *prepare(const leat_registry_codec *codec, const leat_registry_schema *schema,
                           reading *way)
{
    leat_error *error = check_format(codec, schema);
    if (error) return error;
    if (codec->options.protobuf) {
        way->path = leat__arena_array(&way->arena, 1, sizeof *way->path);
        return way->path ? find_message(codec, schema->text, way->path) : leat_error_no_memory();
    }
    way->writer = schema->avro->root;
    if (!codec->options.avro) return NULL;
    return leat__avro_plan(way->writer, codec->options.avro->root, &way->arena, &way->plan);
}

/* NULL, with `*error` set, if there is nothing to remember. */
static const reading *learn(leat_registry_codec *codec, int32_t id, leat_error **error)
{
    const leat_registry_schema *schema;
    if ((*error = leat_registry_get(codec->registry, id, &schema))) {
        /* A source rejects the record for any error that is not retriable. */
        if (leat_error_get_code(*error) != LEAT_ERR_BAD_RECORD)
            *error = leat__error_recode(*error, LEAT_ERR_UNAVAILABLE);
        return NULL;
    }
    reading *way = calloc(1, sizeof *way);
    if (way) {
        way->link.id = id;
        way->problem = leat_error_wrap(prepare(codec, schema, way), "schema %" PRId32, id);
        if (leat_error_get_code(way->problem) != LEAT_ERR_NO_MEMORY)
            return leat__id_map_add(&codec->readings, &way->link, free_reading);
        free_reading(way);
    }
    *error = leat_error_no_memory();
    return NULL;
}

/* Leaves the payload in `*bytes`. NULL, with `*error` set, if it cannot be read. */
static inline const reading *open_record(leat_registry_codec *codec, leat_bytes *bytes,
                                         leat_error **error)
{
    int32_t id = 0;
    if ((*error = leat_registry_unframe(*bytes, &id, bytes))) return NULL;
    const reading *way = leat__id_map_find(&codec->readings, id);
    if (!way && !(way = learn(codec, id, error))) return NULL;
    if (way->problem) {
        *error = leat__error_copy(way->problem);
        return NULL;
    }
    if (!way->path) return way;
    leat__binary rest = leat__binary_of(*bytes);
    if (!leat__proto_path_matches(way->path, &rest)) {
        *error =
            leat_error_new(LEAT_ERR_BAD_RECORD,
                           "its indexes name another message of schema %" PRId32 " than '%.200s'",
                           id, codec->options.message);
        return NULL;
    }
    *bytes = (leat_bytes){rest.at, leat__binary_left(&rest)};
    return way;
}

static leat_error *other_format(const leat_registry_codec *codec)
{
    return leat_error_new(LEAT_ERR_ARGUMENT, "this codec is for %s",
                          codec->options.protobuf ? codec->options.message : "Avro");
}

leat_error *leat_registry_decode_avro(leat_registry_codec *codec, leat_bytes bytes,
                                      leat_arena *arena, leat_avro *value)
{
    if (codec->options.protobuf) return other_format(codec);
    leat_error *error;
    const reading *way = open_record(codec, &bytes, &error);
    if (!way) return error;
    error = leat__avro_decode(way->writer, way->plan, bytes, arena, value);
    return error ? leat_error_wrap(error, "schema %" PRId32, way->link.id) : NULL;
}

leat_error *leat_registry_decode_protobuf(leat_registry_codec *codec, leat_bytes bytes,
                                          leat_arena *arena, void *message)
{
    if (!codec->options.protobuf) return other_format(codec);
    leat_error *error;
    if (!open_record(codec, &bytes, &error)) return error;
    return leat_protobuf_decode(codec->options.protobuf, bytes, arena, message);
}

/* Writing. */

/* `*schema` stays NULL where the codec's own Avro schema is the one to write with. */
static leat_error *find_id(const leat_registry_codec *codec, int64_t writing, int32_t *id,
                           const leat_registry_schema **schema)
{
    const leat_registry_codec_options *options = &codec->options;
    const char *text = options->avro ? options->avro->text : options->proto_text;
    if (!options->subject)
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the codec has no subject"),
                              "give it one, such as 'sales-value'");
    if (!text || writing == LEAT_REGISTRY_WRITE_LATEST)
        return leat_registry_latest(codec->registry, options->subject, schema);
    const leat_registry_draft *draft =
        LEAT_REGISTRY_DRAFT(text, options->references, options->reference_count, codec->format);
    leat_error *error =
        writing == LEAT_REGISTRY_WRITE_REGISTERING
            ? leat_registry_register(codec->registry, options->subject, draft, id)
            : leat_registry_look_up(codec->registry, options->subject, draft, id, NULL);
    /* The indexes are those of the file as the registry keeps it. */
    return error || options->avro ? error : leat_registry_get(codec->registry, *id, schema);
}

static leat_error *fill_heading(const leat_registry_codec *codec, int64_t writing, heading *fresh)
{
    const leat_registry_schema *schema = NULL;
    leat__proto_path path = {0};
    int32_t id = 0;
    leat_error *error = find_id(codec, writing, &id, &schema);
    if (error) return error;
    if (schema) {
        id = schema->id;
        error = check_format(codec, schema);
        if (!error && codec->options.protobuf) error = find_message(codec, schema->text, &path);
        if (error) return leat_error_wrap(error, "cannot write with schema %" PRId32, id);
    }
    fresh->avro = schema ? schema->avro : codec->options.avro;
    char *end = fresh->bytes + FRAME_BYTES;
    for (int i = 1; i < FRAME_BYTES; i++)
        fresh->bytes[i] = (char)(id >> 8 * (FRAME_BYTES - 1 - i));
    if (codec->options.protobuf) end = leat__proto_path_write(&path, end);
    fresh->size = (size_t)(end - fresh->bytes);
    return NULL;
}

/* NULL, with `*error` set, if there is none to be had. */
static const heading *get_heading(leat_registry_codec *codec, int64_t writing, leat_error **error)
{
    heading *known = atomic_load(&codec->heading);
    if (known) return known;
    heading *fresh = calloc(1, sizeof *fresh);
    *error = fresh ? fill_heading(codec, writing, fresh) : leat_error_no_memory();
    if (!*error && atomic_compare_exchange_strong(&codec->heading, &known, fresh)) return fresh;
    free(fresh);
    /* No fault of the record that happens to come first. */
    if (leat_error_get_code(*error) == LEAT_ERR_BAD_RECORD)
        *error = leat__error_recode(*error, LEAT_ERR_SETTING);
    return known;
}

static leat_error *append_avro(const heading *head, const leat_avro *value, leat_buf *out)
{
    leat_buf_append(out, (leat_bytes){head->bytes, head->size});
    return leat__avro_write(head->avro->root, value, LEAT__AVRO_MOST_BYTES, out);
}

leat_error *leat_registry_encode_avro(leat_registry_codec *codec, leat_avro value,
                                      leat_arena *arena, leat_bytes *bytes)
{
    if (codec->options.protobuf) return other_format(codec);
    leat_error *error = NULL;
    const heading *head = get_heading(codec, codec->options.writing, &error);
    leat_buf out = leat_arena_buf(arena);
    if (head && !(error = append_avro(head, &value, &out))) *bytes = leat_buf_bytes(&out);
    return error;
}

leat_error *leat_registry_encode_protobuf(leat_registry_codec *codec,
                                          const ProtobufCMessage *message, leat_arena *arena,
                                          leat_bytes *bytes)
{
    if (message->descriptor != codec->options.protobuf) return other_format(codec);
    leat_error *error = NULL;
    const heading *head = get_heading(codec, codec->options.writing, &error);
    if (!head) return error;
    size_t size = head->size + protobuf_c_message_get_packed_size(message);
    uint8_t *start = leat__arena_bytes(arena, size);
    if (!start) return leat_error_no_memory();
    protobuf_c_message_pack(message, mempcpy(start, head->bytes, head->size));
    *bytes = (leat_bytes){start, size};
    return NULL;
}

/* The serde. */

static leat_error *check(leat_bytes bytes, void *user)
{
    leat_registry_codec *codec = user;
    leat_error *error;
    if (!codec->options.protobuf) return leat_registry_decode_avro(codec, bytes, NULL, NULL);
    if (!open_record(codec, &bytes, &error)) return error;
    return leat_protobuf_check(bytes, (void *)codec->options.protobuf);
}

static leat_error *to_json(leat_bytes bytes, leat_buf *out, void *user)
{
    leat_registry_codec *codec = user;
    leat_error *error;
    const reading *way = open_record(codec, &bytes, &error);
    if (!way) return error;
    if (way->writer) return leat__avro_show(way->writer, way->plan, bytes, out);
    return leat_protobuf_to_json(bytes, out, (void *)codec->options.protobuf);
}

static leat_error *from_text(leat_bytes text, leat_buf *out, void *user)
{
    leat_registry_codec *codec = user;
    leat_error *error = NULL;
    /* A query must not change the registry. */
    bool latest = codec->options.writing == LEAT_REGISTRY_WRITE_LATEST;
    const heading *head = get_heading(
        codec, latest ? LEAT_REGISTRY_WRITE_LATEST : LEAT_REGISTRY_WRITE_LOOKING_UP, &error);
    /* Any other code would blame the key. */
    leat_error_code code = leat_error_get_code(error);
    if (code == LEAT_ERR_DENIED || code == LEAT_ERR_SETTING)
        return leat__error_recode(error, LEAT_ERR_UNAVAILABLE);
    if (!head) return error;
    leat_arena arena = {0};
    leat_avro value;
    error = leat__avro_from_text(head->avro, text, &arena, &value);
    if (!error) error = append_avro(head, &value, out);
    leat__arena_release(&arena);
    return error;
}

const leat_serde *leat_registry_serde(const leat_registry_codec *codec)
{
    return &codec->serde;
}

static const char *without_package(const ProtobufCMessageDescriptor *descriptor)
{
    if (!descriptor->name) return NULL;
    size_t size = descriptor->package_name ? strlen(descriptor->package_name) : 0;
    return descriptor->name + (size ? size + 1 : 0);
}

static leat_error *check_options(const leat_registry_codec_options *options)
{
    const char *what = NULL;
    if (options->avro && options->protobuf) what = "has both `avro` and `protobuf`";
    if (!options->protobuf && (options->proto_text || options->message)) what = "lacks `protobuf`";
    if (options->protobuf && !options->message)
        what = "needs `message`, as its descriptor has no name";
    if ((uint64_t)options->writing > LEAT_REGISTRY_WRITE_LATEST) what = "has an unknown `writing`";
    if (what) return leat_error_new(LEAT_ERR_ARGUMENT, "the codec %s", what);
    leat_error *error = options->subject ? leat__registry_check_subject(options->subject) : NULL;
    return error ? error
                 : leat__registry_check_references(options->references, options->reference_count);
}

static leat_error *copy_options(leat_registry_codec_options *options, leat_arena *arena)
{
    options->subject = leat__arena_string(arena, options->subject);
    options->proto_text = leat__arena_string(arena, options->proto_text);
    options->message = leat__arena_string(arena, options->message);
    leat_registry_reference *copies =
        leat__arena_array(arena, options->reference_count, sizeof *copies);
    for (size_t i = 0; copies && i < options->reference_count; i++) {
        const leat_registry_reference *given = &options->references[i];
        copies[i] =
            (leat_registry_reference){leat__arena_string(arena, given->name),
                                      leat__arena_string(arena, given->subject), given->version};
    }
    options->references = copies;
    return arena->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat_registry_codec_new(leat_registry *registry,
                                    const leat_registry_codec_options *options,
                                    leat_registry_codec **out)
{
    leat_registry_codec *codec = calloc(1, sizeof *codec);
    if (!codec) return leat_error_no_memory();
    leat_registry_codec_options *own = &codec->options;
    leat_error *error = LEAT__OPTIONS_READ(leat_registry_codec_options, own, options);
    if (own->protobuf && !own->message) own->message = without_package(own->protobuf);
    if (error || (error = check_options(own)) || (error = copy_options(own, &codec->arena))) {
        leat_registry_codec_free(codec);
        return error;
    }
    codec->registry = registry;
    codec->format = own->protobuf ? LEAT_REGISTRY_PROTOBUF : LEAT_REGISTRY_AVRO;
    codec->serde = (leat_serde){.struct_size = sizeof(leat_serde),
                                .name = own->protobuf ? "registry-protobuf" : "registry-avro",
                                .check = check,
                                .to_json = to_json,
                                .from_text = own->protobuf ? NULL : from_text,
                                .user = codec};
    *out = codec;
    return NULL;
}

void leat_registry_codec_free(leat_registry_codec *codec)
{
    if (!codec) return;
    leat__id_map_clear(&codec->readings, free_reading);
    free(atomic_load(&codec->heading));
    leat__arena_release(&codec->arena);
    free(codec);
}
