#include "topology/operators/building.h"

#include "state/varint.h"
#include <inttypes.h>

bool leat__refuse(leat_topology *topology, const char *noun, const char *name, leat_error *error)
{
    error = name ? leat_error_wrap(error, "%s '%.120s'", noun, name)
                 : leat_error_wrap(error, "%s", noun);
    bool refused = error || !topology;
    leat_topology_fail(topology, error);
    return refused;
}

leat_error *leat__need_callback(bool given, const char *which)
{
    return given ? NULL : LEAT__MISUSE("pass a function", "%s is NULL", which);
}

leat_error *leat__need_name(const char *name)
{
    return name ? NULL : LEAT__MISUSE("give it one, which its store takes", "it has no name");
}

leat_error *leat__need_duration(const char *field, int64_t duration_ms, int64_t least_ms)
{
    if (duration_ms >= least_ms && duration_ms <= LEAT__LONGEST_MS) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "`%s` cannot be %" PRId64, field, duration_ms),
        "give a number of milliseconds, from %d to %" PRId64, least_ms > 0, LEAT__LONGEST_MS);
}

void *leat__keep(leat_topology *topology, const void *description, size_t size)
{
    void *copy = topology ? leat_arena_alloc(leat_topology_arena(topology), size) : NULL;
    if (copy) return memcpy(copy, description, size);
    leat_topology_fail(topology, leat_error_no_memory());
    return NULL;
}

const char *leat__part_name(leat_topology *topology, const char *name, const char *part)
{
    const char *whole = leat_arena_printf(leat_topology_arena(topology), "%s%s%s", name,
                                          part ? "." : "", part ? part : "")
                            .data;
    if (!whole) leat_topology_fail(topology, leat_error_no_memory());
    return whole;
}

leat_stream *leat__gather(leat_stream *stream, const char *name,
                          const leat_partitioner *partitioner)
{
    if (!leat_stream_rekeyed(stream)) return stream;
    if (partitioner && !partitioner->partition) partitioner = NULL;
    return leat_repartition(stream, name, LEAT_REPARTITION(.partitioner = partitioner));
}

void leat__declare_aid(leat_topology *topology, const char *name, const char *format,
                       leat_store_options options)
{
    options.struct_size = sizeof options;
    options.key = leat_serde_bytes();
    options.value = LEAT_SERDE(.name = format);
    leat_declare_store(topology, name, &options);
}

/* 0 if the first is null, else its size + 1: varint | the first | 1 and the second, if not null */
leat_bytes leat__pair_encode(leat_arena *arena, leat_bytes first, leat_bytes second)
{
    size_t first_size = first.data ? first.size : 0, second_size = second.data ? second.size : 0;
    char *pair = leat_arena_alloc(arena, LEAT__VARINT_MAX_BYTES + first_size + 1 + second_size);
    if (!pair) return LEAT_NULL;
    char *end = leat__varint_put(pair, first_size + (first.data != NULL));
    if (first.data) end = mempcpy(end, first.data, first_size);
    if (second.data) {
        *end++ = 1;
        end = mempcpy(end, second.data, second_size);
    }
    return (leat_bytes){pair, (size_t)(end - pair)};
}

bool leat__pair_split(leat_bytes pair, leat_bytes *first, leat_bytes *second)
{
    leat__unpacker in = {pair.data, pair.data ? pair.size : 0, false};
    uint64_t marked = leat__varint_get(&in), size = marked - (marked > 0);
    if (in.failed || size > in.left || (size < in.left && in.next[size] != 1)) return false;
    *first = marked ? (leat_bytes){in.next, size} : LEAT_NULL;
    *second = size < in.left ? (leat_bytes){in.next + size + 1, in.left - size - 1} : LEAT_NULL;
    return true;
}

bool leat__pair_decode(leat_context *context, leat_bytes pair, leat_bytes *first,
                       leat_bytes *second)
{
    if (leat__pair_split(pair, first, second)) return true;
    leat_reject(context, "the value is not one that this operator wrote");
    return false;
}

int64_t leat__next_number(leat_store *counter)
{
    int64_t number = 0;
    char stored[LEAT__TIME_BYTES];
    leat_int64_decode(leat_store_get(counter, LEAT_LITERAL("")), &number);
    leat__time_put(stored, ++number);
    leat_store_put(counter, LEAT_LITERAL(""), (leat_bytes){stored, sizeof stored});
    return number;
}
