/* catalogue ─► `products` ─┐
 * sales ─► by product ─► join ─┬─► enriched-sales
 *                              └─► by department ─► `takings`
 *
 * Sales arrive as JSON. From there on all is protobuf, decoded into scratch memory, so nothing is
 * freed. The join is a left one: a sale of an unlisted product goes on without it. */
#include "enriched_sales.h"
#include "examples/enriched_sales/shop.pb-c.h"
#include "json_text.h"
#include <leat/leat.h>

/* False, with the record rejected, if `bytes` are no such message. */
static bool decode(leat_context *context, const ProtobufCMessageDescriptor *type, leat_bytes bytes,
                   void *message)
{
    return !leat_fail(context, leat_protobuf_decode(type, bytes, leat_scratch(context), message));
}

/* A sale as JSON becomes SKU → Sale. */
static void by_product(leat_context *context, leat_record *record, void *user)
{
    (void)user;
    leat_arena *scratch = leat_scratch(context);
    static const char *const names[] = {"sku",      "invoice",    "customer",
                                        "quantity", "unit_price", NULL};
    leat_json fields[5];
    if (leat_fail(context, leat_json_pick(record->value, names, fields))) return;

    Shop__Sale sale = SHOP__SALE__INIT;
    int64_t price_milli;
    sale.invoice = json_text(fields[1], scratch);
    sale.customer = json_text(fields[2], scratch);
    if (!leat_json_to_string(fields[0], scratch, &record->key) ||
        !leat_json_to_int64(fields[3], &sale.quantity) ||
        !leat_json_to_decimal(fields[4], 3, &price_milli))
        leat_reject(context, "a sale needs a string \"sku\", a whole \"quantity\" and a "
                             "\"unit_price\" with at most three decimals");
    else if (__builtin_mul_overflow(sale.quantity, price_milli, &sale.spend_milli))
        leat_reject(context, "\"quantity\" times \"unit_price\" overflows");
    record->value = leat_protobuf_encode(scratch, &sale.base);
}

static leat_bytes add_product(leat_context *context, leat_bytes sku, leat_bytes left,
                              leat_bytes right, void *user)
{
    (void)sku;
    (void)user;
    Shop__Sale *sale;
    if (!right.data || !decode(context, &shop__sale__descriptor, left, &sale) ||
        !decode(context, &shop__product__descriptor, right, &sale->product))
        return left;
    return leat_protobuf_encode(leat_scratch(context), &sale->base);
}

/* SKU → Sale becomes department → the Takings of that one line. */
static void by_department(leat_context *context, leat_record *record, void *user)
{
    (void)user;
    Shop__Sale *sale;
    if (!decode(context, &shop__sale__descriptor, record->value, &sale)) return;
    Shop__Takings takings = SHOP__TAKINGS__INIT;
    takings.lines = 1;
    takings.spend_milli = sale->spend_milli;
    record->key = leat_text(sale->product ? sale->product->department : "Unlisted");
    record->value = leat_protobuf_encode(leat_scratch(context), &takings.base);
}

static leat_bytes add_takings(leat_context *context, leat_bytes row, const leat_record *record,
                              void *user)
{
    (void)user;
    Shop__Takings *sum, *added;
    if (!decode(context, &shop__takings__descriptor, row, &sum) ||
        !decode(context, &shop__takings__descriptor, record->value, &added))
        return row;
    sum->lines += added->lines;
    if (__builtin_add_overflow(sum->spend_milli, added->spend_milli, &sum->spend_milli))
        leat_reject(context, "the department's takings overflow");
    return leat_protobuf_encode(leat_scratch(context), &sum->base);
}

leat_topology *enriched_sales_topology(void)
{
    leat_topology *topology = leat_topology_new("enriched-sales");
    const leat_serde *product = LEAT_SERDE_PROTOBUF(&shop__product__descriptor);
    leat_stream *catalogue = leat_source(topology, "catalogue", LEAT_SOURCE(.value = product));
    leat_table *products = leat_to_table(catalogue, "products", LEAT_TABLE(.value = product));

    leat_stream *sales = leat_map(leat_source(topology, "sales", NULL), by_product, NULL);
    leat_stream *enriched = leat_join_table(sales, products, "with-product",
                                            LEAT_JOIN(.join = add_product, .type = LEAT_JOIN_LEFT));
    /* Retention goes by the records' own timestamps, so Kafka would delete old sales at once. */
    leat_sink(enriched, "enriched-sales", LEAT_SINK(.topic_config = LEAT_LIST("retention.ms=-1")));

    leat_reduce(leat_map(enriched, by_department, NULL), "takings", add_takings, NULL,
                LEAT_TABLE(.value = LEAT_SERDE_PROTOBUF(&shop__takings__descriptor)));
    return topology;
}
