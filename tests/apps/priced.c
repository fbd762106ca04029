/* Reads sales as Confluent-framed Avro of any compatible schema, and adds each one's total. The
 * result goes to the store `latest` and to the output, with the schema of the subject OUTPUT-value.
 *
 * LEAT_TEST_INPUT and LEAT_TEST_OUTPUT name its topics, and LEAT_TEST_REGISTRY the registry. */
#include <leat/leat.h>
#include <stdio.h>
#include <stdlib.h>

#define MONEY "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":12,\"scale\":3}"

static const char sale_text[] =
    "{\"type\":\"record\",\"name\":\"shop.Sale\",\"fields\":["
    "{\"name\":\"sku\",\"type\":\"string\"},{\"name\":\"quantity\",\"type\":\"long\"},"
    "{\"name\":\"price\",\"type\":" MONEY "},"
    "{\"name\":\"country\",\"type\":\"string\",\"default\":\"GB\"}]}";
static const char priced_text[] =
    "{\"type\":\"record\",\"name\":\"shop.Priced\",\"fields\":["
    "{\"name\":\"sku\",\"type\":\"string\"},{\"name\":\"country\",\"type\":\"string\"},"
    "{\"name\":\"total\",\"type\":" MONEY "}]}";

typedef struct codecs {
    leat_registry_codec *sales, *priced;
} codecs;

static void price(leat_context *context, const leat_record *record, void *user)
{
    const codecs *with = user;
    leat_arena *arena = leat_scratch(context);
    leat_avro sale;
    int64_t quantity, price_milli, total_milli;
    if (leat_fail(context, leat_registry_decode_avro(with->sales, record->value, arena, &sale)))
        return;
    if (!leat_avro_to_int64(leat_avro_field(sale, "quantity"), &quantity) ||
        !leat_avro_to_decimal(leat_avro_field(sale, "price"), 3, &price_milli) ||
        __builtin_mul_overflow(quantity, price_milli, &total_milli)) {
        leat_reject(context, "the total is out of range");
        return;
    }
    leat_avro priced = LEAT_AVRO_OBJECT({"sku", leat_avro_field(sale, "sku")},
                                        {"country", leat_avro_field(sale, "country")},
                                        {"total", leat_avro_decimal(total_milli, 3)});
    leat_record output = *record;
    if (leat_fail(context, leat_registry_encode_avro(with->priced, priced, arena, &output.value)))
        return;
    leat_store_put(leat_context_store(context, "latest"), record->key, output.value);
    leat_forward(context, &output);
}

static int run(codecs *with, int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("priced");
    leat_declare_store(topology, "latest", LEAT_STORE(.value = leat_registry_serde(with->priced)));
    leat_stream *sales =
        leat_source(topology, getenv("LEAT_TEST_INPUT"),
                    LEAT_SOURCE(.name = "sales", .value = leat_registry_serde(with->sales)));
    const leat_processor *step =
        LEAT_PROCESSOR(.process = price, .stores = LEAT_LIST("latest"), .flags = LEAT_KEEPS_KEYS);
    leat_sink(leat_process(sales, "price", step, with), getenv("LEAT_TEST_OUTPUT"), NULL);
    return leat_main(topology, argc, argv, NULL);
}

int main(int argc, char **argv)
{
    leat_registry *registry = NULL;
    leat_avro_schema *sale = NULL, *priced = NULL;
    codecs with = {0};
    char subject[300];
    const char *output = getenv("LEAT_TEST_OUTPUT");
    snprintf(subject, sizeof subject, "%s-value", output ? output : "");

    leat_error *error = leat_registry_open(getenv("LEAT_TEST_REGISTRY"),
                                           LEAT_REGISTRY(.timeout_ms = 1000), &registry);
    if (!error) error = leat_avro_schema_parse(leat_text(sale_text), NULL, &sale);
    if (!error) error = leat_avro_schema_parse(leat_text(priced_text), NULL, &priced);
    if (!error)
        error = leat_registry_codec_new(registry, LEAT_REGISTRY_CODEC(.avro = sale), &with.sales);
    if (!error)
        error = leat_registry_codec_new(
            registry, LEAT_REGISTRY_CODEC(.subject = subject, .avro = priced), &with.priced);
    if (error) fprintf(stderr, "%s\n", leat_error_message(error));
    int status = error ? 1 : run(&with, argc, argv);

    leat_error_free(error);
    leat_registry_codec_free(with.sales);
    leat_registry_codec_free(with.priced);
    leat_avro_schema_free(sale);
    leat_avro_schema_free(priced);
    leat_registry_close(registry);
    return status;
}
