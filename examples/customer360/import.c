/* Taking over from the Kafka Streams job in bench/peer, whose row is the six numbers of a profile
 * as Java's longs, and then the country. */
#include "commands.h"
#include "profile.h"

enum {
    NUMBERS = 6,
    COUNTRY_AT = NUMBERS * 8
};

leat_error *convert_profile(leat_import_entry *entry, leat_arena *scratch, void *user)
{
    (void)user;
    const char *row = entry->value.data;
    if (!row || entry->store->origin != LEAT_IMPORT_CHANGELOG) return NULL;
    if (entry->value.size < COUNTRY_AT)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "%zu bytes are no profile", entry->value.size);

    struct profile profile = {.customer = entry->key,
                              .country = {row + COUNTRY_AT, entry->value.size - COUNTRY_AT}};
    int64_t *numbers[NUMBERS] = {&profile.lines,         &profile.returns,
                                 &profile.units,         &profile.spend_milli,
                                 &profile.first_seen_ms, &profile.last_seen_ms};
    for (size_t i = 0; i < NUMBERS; i++)
        leat_int64_decode((leat_bytes){row + 8 * i, 8}, numbers[i]);
    entry->value = profile_encode(&profile, scratch);
    return NULL;
}
