/* Lends the serdes to pytest. Each line of input is a JSON object whose "call" is in the table
 * below, and each gets one line in answer, with "code" and "message" if the call failed. Bytes are
 * base64. A registry and a codec stay open until the next of their kind replaces them. */
#include <leat/leat.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/json_show.h"
#include "base/url.h"
#include "tests/support/orders.pb-c.h"
#include "tests/support/samples.pb-c.h"

#define MOST_REFERENCES 4
#define THREADS 8

typedef struct session {
    leat_arena arena;
    leat_json request;
    leat_buf answer;
    leat_avro_schema *schema, *reader; /* Of this request. */
    leat_registry *registry;
    char *token_file;
    leat_registry_codec *codec;
    leat_avro_schema *codec_schema;
    const ProtobufCMessageDescriptor *codec_message;
} session;

static const char *text_in(session *s, leat_json object, const char *name)
{
    leat_bytes text;
    if (!leat_json_to_string(leat_json_field(object, name), &s->arena, &text)) return NULL;
    return leat_arena_printf(&s->arena, "%.*s", LEAT_FORMAT(text)).data;
}

static int64_t number_in(leat_json object, const char *name)
{
    int64_t number;
    return leat_json_to_int64(leat_json_field(object, name), &number) ? number : 0;
}

static const char *text(session *s, const char *name)
{
    return text_in(s, s->request, name);
}

static leat_bytes bytes(session *s, const char *name)
{
    const char *given = text(s, name);
    return given ? leat__base64_decode(&s->arena, leat_text(given)) : LEAT_NULL;
}

static void put_bytes(session *s, const char *name, leat_bytes value)
{
    leat_json_put_name(&s->answer, leat_text(name));
    leat__json_show_base64(&s->answer, value);
}

static leat_error *parse(session *s, const char *name, leat_avro_schema **out)
{
    leat_json json = leat_json_field(s->request, name);
    return json.type == LEAT_JSON_ABSENT ? NULL : leat_avro_schema_parse(json.text, NULL, out);
}

static const ProtobufCMessageDescriptor *message(session *s)
{
    const ProtobufCMessageDescriptor *const known[] = {
        &samples__sample__descriptor, &orders__note__descriptor, &orders__order__descriptor,
        &orders__order__line__descriptor};
    const char *name = text(s, "message");
    for (size_t i = 0; name && i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i]->name, name) == 0) return known[i];
    return NULL;
}

static leat_error *show(session *s, const leat_serde *serde, leat_bytes given)
{
    leat_buf json = leat_arena_buf(&s->arena);
    leat_error *error = serde->check(given, serde->user);
    if (!error) error = serde->to_json(given, &json, serde->user);
    if (!error) leat_json_put_raw(&s->answer, "json", leat_buf_bytes(&json));
    return error;
}

static leat_error *write_and_show(session *s, const leat_avro_schema *schema, leat_avro value)
{
    leat_bytes written;
    leat_error *error = leat_avro_encode(schema, value, &s->arena, &written);
    if (error) return error;
    put_bytes(s, "bytes", written);
    return show(s, leat_avro_serde(schema), written);
}

/* Reads "bytes" or "json" of "schema", and writes the value again, as "reader" if there is one. */
static leat_error *call_avro(session *s)
{
    leat_avro value;
    leat_avro_resolver *resolver = NULL;
    leat_json json = leat_json_field(s->request, "json");
    leat_error *error = parse(s, "schema", &s->schema);
    if (!error) error = parse(s, "reader", &s->reader);
    if (!error && s->reader) error = leat_avro_resolver_new(s->schema, s->reader, &resolver);
    if (error) return error;
    if (resolver)
        error = leat_avro_resolve(resolver, bytes(s, "bytes"), &s->arena, &value);
    else if (json.type == LEAT_JSON_ABSENT)
        error = leat_avro_decode(s->schema, bytes(s, "bytes"), &s->arena, &value);
    else
        error = leat_avro_from_json(s->schema, json, &s->arena, &value);
    leat_avro_resolver_free(resolver);
    return error ? error : write_and_show(s, s->reader ? s->reader : s->schema, value);
}

/* Reads "bytes" of "message", and writes them again. */
static leat_error *call_protobuf(session *s)
{
    ProtobufCMessage *decoded;
    leat_error *error = leat_protobuf_decode(message(s), bytes(s, "bytes"), &s->arena, &decoded);
    if (error) return error;
    put_bytes(s, "bytes", leat_protobuf_encode(&s->arena, decoded));
    return show(s, LEAT_SERDE_PROTOBUF(message(s)), bytes(s, "bytes"));
}

/* Writes a windowed key, reads it again, and places it. */
static leat_error *call_window(session *s)
{
    leat_windowed back,
        given = {bytes(s, "key"), number_in(s->request, "start"), number_in(s->request, "end")};
    const leat_window *window = LEAT_WINDOW(.kind = number_in(s->request, "kind"),
                                            .length_ms = given.end_ms - given.start_ms);
    leat_bytes key = leat_window_key_encode(window, &s->arena, &given);
    if (!leat_window_key_decode(window, key, &back))
        return leat_error_new(LEAT_ERR_BAD_RECORD, "the key did not come back");
    const leat_partitioner *partitioner = leat_partitioner_windowed(window);
    int32_t partitions = (int32_t)number_in(s->request, "partitions");
    put_bytes(s, "bytes", key);
    put_bytes(s, "key", back.key);
    leat_json_put_int64(&s->answer, "start", back.start_ms);
    leat_json_put_int64(&s->answer, "end", back.end_ms);
    leat_json_put_int64(&s->answer, "partition",
                        partitioner->partition(key, partitions, partitioner->user));
    return NULL;
}

static void close_codec(session *s)
{
    leat_registry_codec_free(s->codec);
    leat_avro_schema_free(s->codec_schema);
    s->codec = NULL;
    s->codec_schema = NULL;
}

static void close_registry(session *s)
{
    close_codec(s);
    leat_registry_close(s->registry);
    free(s->token_file);
    s->registry = NULL;
    s->token_file = NULL;
}

static leat_error *read_token(leat_buf *token, void *path)
{
    return leat__file_read(path, 1000, token);
}

static leat_error *call_open(session *s)
{
    close_registry(s);
    const char *token_file = text(s, "token_file");
    s->token_file = token_file ? strdup(token_file) : NULL;
    const leat_registry_options *options =
        LEAT_REGISTRY(.username = text(s, "user"), .password = text(s, "password"),
                      .token = text(s, "token"), .token_source = token_file ? read_token : NULL,
                      .token_user = s->token_file, .headers = LEAT_LIST(text(s, "header")),
                      .ca_file = text(s, "ca_file"),
                      .timeout_ms = number_in(s->request, "timeout_ms"));
    return leat_registry_open(text(s, "urls"), options, &s->registry);
}

static uint32_t read_references(session *s, leat_registry_reference out[MOST_REFERENCES])
{
    leat_json list = leat_json_field(s->request, "references"), each;
    uint32_t count = 0;
    for (size_t at = 0; count < MOST_REFERENCES && leat_json_next(list, &at, NULL, &each);)
        out[count++] = (leat_registry_reference){
            text_in(s, each, "name"), text_in(s, each, "subject"), number_in(each, "version")};
    return count;
}

static leat_error *call_register(session *s)
{
    leat_registry_reference references[MOST_REFERENCES];
    const leat_registry_draft *draft =
        LEAT_REGISTRY_DRAFT(.text = text(s, "text"), .references = references,
                            .reference_count = read_references(s, references),
                            .format = number_in(s->request, "format"));
    int32_t id, found;
    int64_t version;
    const leat_registry_schema *schema;
    leat_error *error = leat_registry_register(s->registry, text(s, "subject"), draft, &id);
    if (!error)
        error = leat_registry_look_up(s->registry, text(s, "subject"), draft, &found, &version);
    if (!error) error = leat_registry_get(s->registry, found, &schema);
    if (error) return error;
    leat_json_put_int64(&s->answer, "id", id);
    leat_json_put_int64(&s->answer, "version", version);
    leat_json_put_string(&s->answer, "text", leat_text(schema->text));
    return NULL;
}

static leat_error *call_codec(session *s)
{
    close_codec(s);
    s->codec_message = message(s);
    leat_error *error = parse(s, "schema", &s->codec_schema);
    if (error) return error;
    const leat_registry_codec_options *options =
        LEAT_REGISTRY_CODEC(.subject = text(s, "subject"), .avro = s->codec_schema,
                            .protobuf = s->codec_message, .proto_text = text(s, "proto_text"),
                            .writing = number_in(s->request, "writing"));
    return leat_registry_codec_new(s->registry, options, &s->codec);
}

static leat_error *call_read(session *s)
{
    return show(s, leat_registry_serde(s->codec), bytes(s, "bytes"));
}

typedef struct racer {
    pthread_t thread;
    const leat_serde *serde;
    leat_bytes bytes;
} racer;

static void *race(void *user)
{
    racer *own = user;
    return own->serde->check(own->bytes, own->serde->user);
}

/* As "read", after several threads have checked the bytes at once. */
static leat_error *call_race(session *s)
{
    racer racers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        racers[i] = (racer){.serde = leat_registry_serde(s->codec), .bytes = bytes(s, "bytes")};
        if (pthread_create(&racers[i].thread, NULL, race, &racers[i])) abort();
    }
    leat_error *first = NULL;
    for (size_t i = 0; i < THREADS; i++) {
        void *error;
        pthread_join(racers[i].thread, &error);
        leat_error_free(first ? error : NULL);
        if (!first) first = error;
    }
    return first ? first : call_read(s);
}

/* Frames "json" of the codec's schema, or "bytes" of its message. */
static leat_error *call_write(session *s)
{
    leat_bytes framed = LEAT_NULL;
    leat_error *error;
    if (s->codec_message) {
        ProtobufCMessage *decoded;
        error = leat_protobuf_decode(s->codec_message, bytes(s, "bytes"), &s->arena, &decoded);
        if (!error) error = leat_registry_encode_protobuf(s->codec, decoded, &s->arena, &framed);
    } else {
        leat_avro value;
        leat_json json = leat_json_field(s->request, "json");
        error = leat_avro_from_json(s->codec_schema, json, &s->arena, &value);
        if (!error) error = leat_registry_encode_avro(s->codec, value, &s->arena, &framed);
    }
    if (!error) put_bytes(s, "bytes", framed);
    return error;
}

static leat_error *call_key(session *s)
{
    const leat_serde *serde = leat_registry_serde(s->codec);
    leat_buf key = leat_arena_buf(&s->arena);
    leat_error *error = serde->from_text(leat_text(text(s, "text")), &key, serde->user);
    if (!error) put_bytes(s, "bytes", leat_buf_bytes(&key));
    return error;
}

static const struct {
    const char *name;
    leat_error *(*run)(session *s);
} calls[] = {
    {"avro", call_avro},     {"protobuf", call_protobuf}, {"open", call_open},
    {"codec", call_codec},   {"register", call_register}, {"read", call_read},
    {"race", call_race},     {"write", call_write},       {"key", call_key},
    {"window", call_window},
};

static leat_error *run(session *s, const char *line)
{
    leat_error *error = leat_json_parse(leat_text(line), &s->request);
    if (error) return error;
    const char *name = text(s, "call");
    for (size_t i = 0; name && i < sizeof calls / sizeof *calls; i++)
        if (strcmp(calls[i].name, name) == 0) return calls[i].run(s);
    return leat_error_new(LEAT_ERR_ARGUMENT, "there is no such call");
}

int main(void)
{
    session s = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        leat_json_begin_object(&s.answer, NULL);
        leat_error *error = run(&s, line);
        if (error) {
            leat_json_put_int64(&s.answer, "code", leat_error_get_code(error));
            leat_json_put_string(&s.answer, "message", leat_text(leat_error_message(error)));
        }
        leat_json_end_object(&s.answer);
        printf("%.*s\n", LEAT_FORMAT(leat_buf_bytes(&s.answer)));
        fflush(stdout);
        leat_error_free(error);
        leat_buf_clear(&s.answer);
        leat_arena_reset(&s.arena);
        leat_avro_schema_free(s.schema);
        leat_avro_schema_free(s.reader);
        s.schema = s.reader = NULL;
    }
    close_registry(&s);
    leat_buf_free(&s.answer);
    leat__arena_release(&s.arena);
    free(line);
    return 0;
}
