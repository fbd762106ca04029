/* The arithmetic of arrears.h, which needs no node. */
#include "runtime/arrears.h"

#include "base/crc32c.h"

#define FEWEST_KEY_SAMPLES 24

const char *leat__cause_name(leat__cause cause)
{
    static const char *const names[] = {NULL,      "callback", "commit",  "disk",   "input",
                                        "hot-key", "archive",  "restore", "paused", "parked"};
    return names[cause];
}

static void forget(leat__sightings *seen, size_t first, size_t count)
{
    seen->count -= count;
    memmove(&seen->items[first], &seen->items[first + count],
            (seen->count - first) * sizeof *seen->items);
}

/* Drops the one whose neighbours are closest, so that the rest stay evenly spread. */
static void thin_out(leat__sightings *seen)
{
    size_t chosen = 1;
    for (size_t i = 2; i + 1 < seen->count; i++)
        if (seen->items[i + 1].at_ms - seen->items[i - 1].at_ms <
            seen->items[chosen + 1].at_ms - seen->items[chosen - 1].at_ms)
            chosen = i;
    forget(seen, chosen, 1);
}

void leat__sightings_note(leat__sightings *seen, int64_t now_ms, int64_t next, int64_t end)
{
    size_t reached = 0;
    while (reached < seen->count && seen->items[reached].end <= next)
        reached++;
    if (reached) forget(seen, 0, reached);
    if (end <= (seen->count ? seen->items[seen->count - 1].end : next)) return;
    if (seen->count == LEAT__SIGHTINGS) thin_out(seen);
    seen->items[seen->count].at_ms = now_ms;
    seen->items[seen->count++].end = end;
}

static int share_of(const leat__key_samples *samples, uint32_t hash)
{
    size_t count = samples->count < LEAT__KEY_SAMPLES ? samples->count : LEAT__KEY_SAMPLES;
    size_t same = 0;
    for (size_t i = 0; i < count; i++)
        same += samples->hashes[i] == hash;
    return hash && count >= FEWEST_KEY_SAMPLES && 2 * same > count ? (int)(100 * same / count) : 0;
}

/* Null keys are spread, so they count as samples but are never hot. */
void leat__key_samples_add(leat__key_samples *samples, leat_bytes key)
{
    uint32_t hash = key.data ? leat__crc32c(0, key) | 1 : 0;
    samples->hashes[samples->count++ % LEAT__KEY_SAMPLES] = hash;
    if (!key.data || hash == samples->hot_hash || !share_of(samples, hash)) return;
    samples->hot_hash = hash;
    samples->hot_size = key.size;
    memcpy(samples->hot_key, key.data,
           key.size < sizeof samples->hot_key ? key.size : sizeof samples->hot_key);
}

int leat__key_samples_share(const leat__key_samples *samples)
{
    return share_of(samples, samples->hot_hash);
}

leat__glimpse leat__glimpses_verdict(const leat__glimpses *glimpses)
{
    size_t count = glimpses->count < LEAT__GLIMPSES ? glimpses->count : LEAT__GLIMPSES;
    const leat__glimpse *items = glimpses->items;
    leat__glimpse verdict = {.cause = LEAT__BEHIND_INPUT};
    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        size_t causes = 0, steps = 0, copies = 0;
        for (size_t j = 0; j < count; j++) {
            if (items[j].cause != items[i].cause) continue;
            causes++;
            steps += items[j].step == items[i].step;
            copies += items[j].step == items[i].step && items[j].copy == items[i].copy;
        }
        size_t score = (causes * (count + 1) + steps) * (count + 1) + copies;
        if (score <= best) continue;
        best = score;
        verdict = items[i];
    }
    return verdict;
}
