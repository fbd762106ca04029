/** One line of an invoice, and the JSON that carries it on the topic `sales`. */
#ifndef CUSTOMER360_SALE_H
#define CUSTOMER360_SALE_H

#include <leat/arena.h>
#include <leat/error.h>
#include <leat/record.h>

struct sale {
    leat_bytes invoice;
    leat_bytes sku;
    leat_bytes description;
    int64_t quantity; /**< Negative for a return. */
    int64_t time_ms;
    int64_t unit_price_milli; /**< In thousandths of a pound. */
    leat_bytes customer;      /**< Null if there is none. */
    leat_bytes country;
};

/** Reads the fields that a profile needs: quantity, time, price and country. `*sale` borrows from
 *  `json` and `arena`. Errors are LEAT_ERR_BAD_RECORD, and name the field. */
leat_error *sale_from_json(leat_bytes json, leat_arena *arena, struct sale *sale);

/** Makes the record for `sales`. It borrows from `sale`, and from `json`, which is overwritten. */
leat_error *sale_to_record(const struct sale *sale, leat_buf *json, leat_record *record);

#endif
