/* What needs no server. tests/kafka/test_registry*.py have the rest. */
#include <leat/registry.h>

#include "avro_support.h"
#include "base/proto_path.h"
#include "tests/support/orders.pb-c.h"

#define URL "http://127.0.0.1:1"

TestSuite(registry, .fini = avro_release);

static void assert_unopened(const char *urls, const leat_registry_options *options,
                            const char *part)
{
    leat_registry *registry = NULL;
    leat_error *error = leat_registry_open(urls, options, &registry);
    cr_assert_null(strstr(leat_error_message(error), "s3cret"));
    assert_error(error, LEAT_ERR_SETTING, part);
    cr_assert_null(registry);
}

Test(registry, wrong_options_are_refused_and_show_no_secret)
{
    assert_unopened(NULL, NULL, "it has no address");
    assert_unopened(" , ", NULL, "it has no address");
    assert_unopened("127.0.0.1:1", NULL, "write http://HOST:PORT");
    assert_unopened(URL "?token=s3cret", NULL, "no plain URL");
    assert_unopened("http://me:s3cret@127.0.0.1:1", NULL, "`username` and `password` instead");
    assert_unopened(URL, LEAT_REGISTRY(.username = "me", .token = "s3cret"), "two ways to log in");
    assert_unopened(URL, LEAT_REGISTRY(.username = "me:s3cret"), "`username` and `password` apart");
    assert_unopened(URL, LEAT_REGISTRY(.password = "s3cret"), "`username` and `password` apart");
    assert_unopened(URL, LEAT_REGISTRY(.headers = LEAT_LIST("A: s3cret\r\nB: c")), "malformed");
    assert_unopened(URL, LEAT_REGISTRY(.timeout_ms = -1), "out of range");
}

Test(registry, a_frame_is_a_zero_and_a_big_endian_id)
{
    int32_t id;
    leat_bytes rest;
    assert_ok(leat_registry_unframe(LEAT_LITERAL("\0\1\2\3\4z"), &id, &rest));
    cr_assert_eq(id, 0x01020304);
    assert_text(rest, "z");
    assert_error(leat_registry_unframe(LEAT_NULL, &id, &rest), LEAT_ERR_BAD_RECORD, "null");
    assert_error(leat_registry_unframe(LEAT_LITERAL("\0\0\0\1"), &id, &rest), LEAT_ERR_BAD_RECORD,
                 "a zero byte and a schema id");
    assert_error(leat_registry_unframe(LEAT_LITERAL("{\"a\":1}"), &id, &rest), LEAT_ERR_BAD_RECORD,
                 "the serde of its format");
}

Test(registry, a_misused_codec_says_so_before_any_request)
{
    const ProtobufCMessageDescriptor *note = &orders__note__descriptor;
    leat_registry *registry;
    leat_registry_codec *codec;
    assert_ok(leat_registry_open(URL, NULL, &registry));
    const struct {
        const leat_registry_codec_options *options;
        const char *part;
    } cases[] = {
        {LEAT_REGISTRY_CODEC(.avro = schema_of("'int'"), .protobuf = note), "has both"},
        {LEAT_REGISTRY_CODEC(.proto_text = "message A {}"), "lacks `protobuf`"},
        {LEAT_REGISTRY_CODEC(.subject = ".."), "cannot be a subject"},
        {LEAT_REGISTRY_CODEC(.reference_count = 1), "a reference needs"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_error(leat_registry_codec_new(registry, cases[i].options, &codec), LEAT_ERR_ARGUMENT,
                     cases[i].part);

    leat_bytes bytes;
    Orders__Note message = ORDERS__NOTE__INIT;
    assert_ok(leat_registry_codec_new(registry, NULL, &codec));
    cr_assert_str_eq(leat_registry_serde(codec)->name, "registry-avro");
    assert_error(leat_registry_encode_avro(codec, leat_avro_null(), avro_arena(), &bytes),
                 LEAT_ERR_ARGUMENT, "no subject");
    assert_error(leat_registry_encode_protobuf(codec, &message.base, avro_arena(), &bytes),
                 LEAT_ERR_ARGUMENT, "this codec is for Avro");
    leat_registry_codec_free(codec);
    leat_registry_close(registry);
}

static const char proto[] = "// message Fake {\r\n"
                            "option note = \"message Fake {\"; /* message Fake { */\n"
                            "enum Kind { A = 0; }\n"
                            "message Line {}\n"
                            "message Order { string message = 1; map<string, int32> prices = 2;\n"
                            "  oneof pick { int32 a = 3; }\n"
                            "  message Tax { message Line {} } message Line{} }";

static bool matches(const leat__proto_path *path, leat_bytes indexes)
{
    leat__binary wire = leat__binary_of(indexes);
    return leat__proto_path_matches(path, &wire) && !leat__binary_left(&wire);
}

static leat__proto_path assert_path(const char *name, leat_bytes expected)
{
    leat__proto_path path;
    char bytes[LEAT__PROTO_PATH_BYTES];
    cr_assert(leat__proto_path_find(proto, name, avro_arena(), &path), "%s", name);
    size_t size = (size_t)(leat__proto_path_write(&path, bytes) - bytes);
    cr_assert(leat_bytes_equal((leat_bytes){bytes, size}, expected), "%s", name);
    cr_assert(matches(&path, expected));
    return path;
}

Test(registry, message_indexes_are_found_in_a_proto_file)
{
    leat__proto_path path = assert_path("Line", LEAT_LITERAL("\0"));
    cr_assert(matches(&path, LEAT_LITERAL("\2\0")));
    assert_path("Order", LEAT_LITERAL("\2\2"));
    assert_path("Order.Tax.Line", LEAT_LITERAL("\6\2\0\0"));

    /* A writer that counts in the descriptor finds the map's entry type first. */
    path = assert_path("Order.Line", LEAT_LITERAL("\4\2\2"));
    cr_assert(matches(&path, LEAT_LITERAL("\4\2\4")));
    cr_assert_not(matches(&path, LEAT_LITERAL("\4\2\0")));
    cr_assert_not(matches(&path, LEAT_LITERAL("\4\2")));
    cr_assert_not(matches(&path, LEAT_LITERAL("\0")));

    const char *absent[] = {"Fake", "Kind", "Tax", "Line.Order", ""};
    for (size_t i = 0; i < COUNT(absent); i++)
        cr_assert_not(leat__proto_path_find(proto, absent[i], avro_arena(), &path), "%s",
                      absent[i]);
}
