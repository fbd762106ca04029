/* A row, with its numbers little-endian on every machine:
 *
 *     version:1  lines:8  returns:8  units:8  spend_milli:8  first_seen_ms:8  last_seen_ms:8
 *     customer_size:2  customer  country
 *
 * It repeats the key, so that the serde can show a whole profile from the value alone. */
#include "profile.h"
#include <leat/json.h>

enum {
    VERSION = 1,
    CUSTOMER_SIZE_AT = 49,
    CUSTOMER_AT = 51
};

/* Compilers turn each of these into one move. */
static inline void put_int64(unsigned char *out, int64_t number)
{
    uint64_t bits = (uint64_t)number;
    const unsigned char bytes[8] = {(unsigned char)bits,         (unsigned char)(bits >> 8),
                                    (unsigned char)(bits >> 16), (unsigned char)(bits >> 24),
                                    (unsigned char)(bits >> 32), (unsigned char)(bits >> 40),
                                    (unsigned char)(bits >> 48), (unsigned char)(bits >> 56)};
    memcpy(out, bytes, sizeof bytes);
}

static inline int64_t get_int64(const unsigned char *in)
{
    return (int64_t)((uint64_t)in[0] | (uint64_t)in[1] << 8 | (uint64_t)in[2] << 16 |
                     (uint64_t)in[3] << 24 | (uint64_t)in[4] << 32 | (uint64_t)in[5] << 40 |
                     (uint64_t)in[6] << 48 | (uint64_t)in[7] << 56);
}

leat_bytes profile_encode(const struct profile *profile, leat_arena *arena)
{
    leat_bytes customer = profile->customer, country = profile->country;
    size_t size = CUSTOMER_AT + customer.size + country.size;
    unsigned char *row = leat_arena_alloc(arena, size);
    if (!row) return LEAT_NULL;

    row[0] = VERSION;
    put_int64(row + 1, profile->lines);
    put_int64(row + 9, profile->returns);
    put_int64(row + 17, profile->units);
    put_int64(row + 25, profile->spend_milli);
    put_int64(row + 33, profile->first_seen_ms);
    put_int64(row + 41, profile->last_seen_ms);
    /* Two bytes are enough: a store refuses a longer key. */
    row[CUSTOMER_SIZE_AT] = (unsigned char)customer.size;
    row[CUSTOMER_SIZE_AT + 1] = (unsigned char)(customer.size >> 8);
    if (customer.size) memcpy(row + CUSTOMER_AT, customer.data, customer.size);
    if (country.size) memcpy(row + CUSTOMER_AT + customer.size, country.data, country.size);
    return (leat_bytes){row, size};
}

leat_error *profile_decode(leat_bytes row, struct profile *profile)
{
    const unsigned char *in = row.data;
    if (row.size > 0 && in[0] > VERSION)
        return leat_error_new(LEAT_ERR_VERSION,
                              "a profile has version %d, and this program reads %d", in[0],
                              VERSION);
    size_t country_at = CUSTOMER_AT;
    if (row.size >= CUSTOMER_AT)
        country_at += in[CUSTOMER_SIZE_AT] | (size_t)in[CUSTOMER_SIZE_AT + 1] << 8;
    if (row.size < country_at || in[0] != VERSION)
        return leat_error_new(LEAT_ERR_CORRUPT, "a profile of %zu bytes is damaged", row.size);

    *profile = (struct profile){
        .customer = {in + CUSTOMER_AT, country_at - CUSTOMER_AT},
        .lines = get_int64(in + 1),
        .returns = get_int64(in + 9),
        .units = get_int64(in + 17),
        .spend_milli = get_int64(in + 25),
        .first_seen_ms = get_int64(in + 33),
        .last_seen_ms = get_int64(in + 41),
        .country = {in + country_at, row.size - country_at},
    };
    return NULL;
}

static leat_error *check_row(leat_bytes row, void *user)
{
    (void)user;
    struct profile profile;
    return profile_decode(row, &profile);
}

static leat_error *row_to_json(leat_bytes row, leat_buf *out, void *user)
{
    (void)user;
    struct profile profile = {0};
    leat_error *error = profile_decode(row, &profile);
    if (error) return error;

    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "customer", profile.customer);
    leat_json_put_int64(out, "lines", profile.lines);
    leat_json_put_int64(out, "returns", profile.returns);
    leat_json_put_int64(out, "units", profile.units);
    leat_json_put_int64(out, "spend_milli", profile.spend_milli);
    leat_json_put_int64(out, "first_seen_ms", profile.first_seen_ms);
    leat_json_put_int64(out, "last_seen_ms", profile.last_seen_ms);
    leat_json_put_string(out, "country", profile.country);
    leat_json_end_object(out);
    return out->failed ? leat_error_no_memory() : NULL;
}

const leat_serde profile_serde = {
    .struct_size = sizeof(leat_serde),
    .name = "profile",
    .check = check_row,
    .to_json = row_to_json,
};
