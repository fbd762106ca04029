/** A client of Confluent's schema registry, and the wire format that goes with it: a zero byte, a
 *  big-endian schema id, for protobuf the message's indexes, and then the payload.
 *
 *  Threads: any number may use one handle at once. A call that needs the registry blocks; a schema
 *           that has been seen costs no lock and no system call.
 *  Errors:  LEAT_ERR_UNAVAILABLE if no server answers; LEAT_ERR_DENIED; LEAT_ERR_SETTING for a
 *           wrong URL or certificate, or a schema that the registry refuses; LEAT_ERR_NOT_FOUND for
 *           a subject; LEAT_ERR_BAD_RECORD for an unknown id or bad bytes. None holds a secret. */
#ifndef LEAT_REGISTRY_H
#define LEAT_REGISTRY_H

#include <leat/avro.h>
#include <leat/protobuf.h>

LEAT_BEGIN

typedef struct leat_registry leat_registry;

/** Appends a bearer token. It is called before each request, on several threads at once. */
typedef leat_error *leat_registry_token_source(leat_buf *token, void *user);

typedef struct leat_registry_options {
    size_t struct_size;
    /* At most one of these three ways to log in. */
    const char *username, *password;
    const char *token;
    leat_registry_token_source *token_source;
    void *token_user;
    const char *const *headers; /**< Up to three more, as "Name: value", ending with NULL. */
    const char *ca_file;        /**< NULL: the system's authorities. */
    /** For one request to one server. A call begins no request after three times as long.
     *  0: 5,000. */
    int64_t timeout_ms;
} leat_registry_options;
#define LEAT_REGISTRY(...) LEAT_OPTIONS(leat_registry_options, __VA_ARGS__)

/** `urls` has commas between servers of one registry, which are tried in turn. No request is made
 *  yet. */
LEAT_API LEAT_NODISCARD leat_error *
leat_registry_open(const char *urls, const leat_registry_options *options, leat_registry **out);
LEAT_API void leat_registry_close(leat_registry *registry);

/* Schemas. */

typedef enum leat_registry_format {
    LEAT_REGISTRY_AVRO = 0,
    LEAT_REGISTRY_PROTOBUF = 1,
    LEAT_REGISTRY_JSON_SCHEMA = 2
} leat_registry_format;

/** The library makes these, and they may gain fields. They last until the registry is closed. */
typedef struct leat_registry_schema {
    int32_t id;
    int32_t format; /**< A leat_registry_format. */
    const char *text;
    const leat_avro_schema *avro; /**< Parsed, with its references. NULL for another format. */
} leat_registry_schema;

/** Asks the registry only the first time. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_get(leat_registry *registry, int32_t id,
                                                      const leat_registry_schema **schema);

/** Asks every time, since the answer may change. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_latest(leat_registry *registry,
                                                         const char *subject,
                                                         const leat_registry_schema **schema);

/** As the registry's protocol has it. Its layout is fixed for good. */
typedef struct leat_registry_reference {
    const char *name; /**< The full name of an Avro type, or the path of a protobuf import. */
    const char *subject;
    int64_t version;
} leat_registry_reference;

/** A schema as it is sent to the registry. */
typedef struct leat_registry_draft {
    size_t struct_size;
    const char *text;
    const leat_registry_reference *references;
    size_t reference_count;
    int64_t format; /**< A leat_registry_format. */
} leat_registry_draft;
#define LEAT_REGISTRY_DRAFT(...) LEAT_OPTIONS(leat_registry_draft, __VA_ARGS__)

/** Adds a version to the subject, unless it has that one already. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_register(leat_registry *registry,
                                                           const char *subject,
                                                           const leat_registry_draft *draft,
                                                           int32_t *id);

/** Finds it among the subject's versions. `version` may be NULL. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_look_up(leat_registry *registry,
                                                          const char *subject,
                                                          const leat_registry_draft *draft,
                                                          int32_t *id, int64_t *version);

/* Records. */

/** Takes the zero byte and the id off the front. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_unframe(leat_bytes bytes, int32_t *id,
                                                          leat_bytes *rest);

/** Reads and writes the keys or the values of a topic. */
typedef struct leat_registry_codec leat_registry_codec;

/** How a codec learns the id to write. It does so once, at its first record. */
typedef enum leat_registry_writing {
    LEAT_REGISTRY_WRITE_REGISTERING = 0,
    LEAT_REGISTRY_WRITE_LOOKING_UP = 1,
    LEAT_REGISTRY_WRITE_LATEST = 2 /**< Also the way of a codec with no schema text of its own. */
} leat_registry_writing;

typedef struct leat_registry_codec_options {
    size_t struct_size;
    const char *subject; /**< Needed to write, and for keys in queries. Usually "TOPIC-value". */
    /** Records are resolved to it, and it must outlive the codec. With neither this nor `protobuf`,
     *  a record is Avro, and keeps the types of its writer. */
    const leat_avro_schema *avro;
    const struct ProtobufCMessageDescriptor *protobuf;
    const char *proto_text; /**< The .proto file, which protobuf-c's descriptors do not hold. */
    /** The message's name in the registry, without its package. NULL: the descriptor's. */
    const char *message;
    const leat_registry_reference *references;
    size_t reference_count;
    int64_t writing; /**< A leat_registry_writing. */
} leat_registry_codec_options;
#define LEAT_REGISTRY_CODEC(...) LEAT_OPTIONS(leat_registry_codec_options, __VA_ARGS__)

/** Makes no request. The registry must outlive the codec, and the codec its topology. */
LEAT_API LEAT_NODISCARD leat_error *
leat_registry_codec_new(leat_registry *registry, const leat_registry_codec_options *options,
                        leat_registry_codec **out);
LEAT_API void leat_registry_codec_free(leat_registry_codec *codec);

/** The serde "registry-avro" or "registry-protobuf". */
LEAT_API const leat_serde *leat_registry_serde(const leat_registry_codec *codec);

/* As their namesakes in avro.h and protobuf.h. In reading, and in the serde, a refused login or a
 * wrong URL is LEAT_ERR_UNAVAILABLE too, so that only a record's own fault can reject it. */

LEAT_API LEAT_NODISCARD leat_error *leat_registry_decode_avro(leat_registry_codec *codec,
                                                              leat_bytes bytes, leat_arena *arena,
                                                              leat_avro *value);
LEAT_API LEAT_NODISCARD leat_error *leat_registry_encode_avro(leat_registry_codec *codec,
                                                              leat_avro value, leat_arena *arena,
                                                              leat_bytes *bytes);

/** A record of another message than the codec's is a bad one. */
LEAT_API LEAT_NODISCARD leat_error *leat_registry_decode_protobuf(leat_registry_codec *codec,
                                                                  leat_bytes bytes,
                                                                  leat_arena *arena, void *message);
LEAT_API LEAT_NODISCARD leat_error *
leat_registry_encode_protobuf(leat_registry_codec *codec, const struct ProtobufCMessage *message,
                              leat_arena *arena, leat_bytes *bytes);

LEAT_END
#endif
