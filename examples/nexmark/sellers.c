/* The queries that join persons with their auctions. Both are keyed by the person, so they meet in
 * one task with no repartition. An auction may come before its seller. */
#include "queries.h"

#define LOCAL_CATEGORY 10

static const leat_window tumbling = {.struct_size = sizeof(leat_window), .length_ms = WINDOW_MS};

struct person {
    leat_bytes name, city, state;
};

struct auction {
    int64_t id, category;
};

static bool read_person(leat_context *context, const leat_record *record, struct person *person)
{
    leat_arena *scratch = leat_scratch(context);
    leat_json fields[3];
    if (leat_fail(context,
                  leat_json_pick(record->value, LEAT_LIST("name", "city", "state"), fields)))
        return false;
    if (leat_json_to_string(fields[0], scratch, &person->name) && person->name.size &&
        leat_json_to_string(fields[1], scratch, &person->city) &&
        leat_json_to_string(fields[2], scratch, &person->state))
        return true;
    leat_reject(context, "a person needs the strings \"name\" (not empty), \"city\" and \"state\"");
    return false;
}

static bool read_auction(leat_context *context, const leat_record *record, struct auction *auction)
{
    leat_json fields[2];
    if (leat_fail(context, leat_json_pick(record->value, LEAT_LIST("id", "category"), fields)))
        return false;
    if (leat_json_to_int64(fields[0], &auction->id) &&
        leat_json_to_int64(fields[1], &auction->category))
        return true;
    leat_reject(context, "an auction needs a whole \"id\" and \"category\"");
    return false;
}

/* `seller` is a JSON object that still lacks its last field. */
static void suggest(leat_context *context, const leat_record *cause, leat_bytes seller, int64_t id)
{
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&json, seller);
    leat_json_put_int64(&json, "auction", id);
    leat_json_end_object(&json);
    leat_forward(context,
                 &(leat_record){cause->key, leat_buf_bytes(&json), cause->timestamp_ms, NULL, 0});
}

static bool is_local(leat_bytes state)
{
    return leat_bytes_equal(state, LEAT_LITERAL("OR")) ||
           leat_bytes_equal(state, LEAT_LITERAL("ID")) ||
           leat_bytes_equal(state, LEAT_LITERAL("CA"));
}

static void add_seller(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct person person;
    if (!read_person(context, record, &person) || !is_local(person.state)) return;
    leat_buf seller = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&seller, NULL);
    leat_json_put_string(&seller, "name", person.name);
    leat_json_put_string(&seller, "city", person.city);
    leat_json_put_string(&seller, "state", person.state);
    leat_store_put(leat_context_store(context, "sellers"), record->key, leat_buf_bytes(&seller));

    leat_store *waiting = leat_context_store(context, "waiting");
    leat_bytes ids = leat_store_get(waiting, record->key);
    int64_t id = 0;
    for (size_t at = 0; at < ids.size; at += sizeof id) {
        leat_int64_decode((leat_bytes){(const char *)ids.data + at, sizeof id}, &id);
        suggest(context, record, leat_buf_bytes(&seller), id);
    }
    if (ids.data) leat_store_delete(waiting, record->key);
}

static void add_item(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct auction auction;
    if (!read_auction(context, record, &auction) || auction.category != LOCAL_CATEGORY) return;
    leat_bytes seller = leat_store_get(leat_context_store(context, "sellers"), record->key);
    if (seller.data) {
        suggest(context, record, seller, auction.id);
        return;
    }
    leat_store *waiting = leat_context_store(context, "waiting");
    leat_buf ids = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&ids, leat_store_get(waiting, record->key));
    leat_buf_append(&ids, leat_int64_encode(leat_scratch(context), auction.id));
    leat_store_put(waiting, record->key, leat_buf_bytes(&ids));
}

/* q3: who in three states sells in one category. The join has no bound in time, so it is two
 * processors that share the sellers, and the ids of the auctions that wait for theirs. */
leat_stream *nexmark_local_items(leat_topology *topology)
{
    const char *const *stores = LEAT_LIST("sellers", "waiting");
    leat_declare_store(topology, "sellers", NULL);
    leat_declare_store(topology, "waiting", NULL);
    leat_stream *waited =
        leat_process(leat_source(topology, "persons", NULL), "add-seller",
                     LEAT_PROCESSOR(.process = add_seller, .stores = stores), NULL);
    leat_stream *at_once =
        leat_process(leat_source(topology, "auctions", NULL), "add-item",
                     LEAT_PROCESSOR(.process = add_item, .stores = stores), NULL);
    return leat_merge(waited, at_once);
}

/* In q8 a value is one byte, which is 1 if the person has sold, and then any name. */

static leat_bytes as_joined(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct person person;
    if (!read_person(context, record, &person)) return LEAT_NULL;
    leat_buf value = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&value, LEAT_LITERAL("\0"));
    leat_buf_append(&value, person.name);
    return leat_buf_bytes(&value);
}

static leat_bytes as_sold(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct auction auction;
    return read_auction(context, record, &auction) ? LEAT_LITERAL("\1") : LEAT_NULL;
}

static bool has_sold(leat_bytes value)
{
    return *(const char *)value.data != 0;
}

static leat_bytes combine(leat_context *context, leat_bytes row, const leat_record *record,
                          void *user)
{
    (void)user;
    leat_buf both = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&both, record->value.size > 1 ? record->value : row);
    if (!both.failed) both.data[0] = (char)(has_sold(row) || has_sold(record->value));
    return leat_buf_bytes(&both);
}

static void report_new(leat_context *context, const leat_record *row, void *user)
{
    (void)user;
    if (row->value.size <= 1 || !has_sold(row->value)) return;
    leat_windowed person = {0};
    leat_window_key_decode(&tumbling, row->key, &person);
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&json, NULL);
    leat_json_put_string(&json, "name",
                         (leat_bytes){(const char *)row->value.data + 1, row->value.size - 1});
    leat_json_put_int64(&json, "window_ms", person.start_ms);
    leat_json_end_object(&json);
    leat_forward(context,
                 &(leat_record){person.key, leat_buf_bytes(&json), row->timestamp_ms, NULL, 0});
}

/* q8: who joined and opened an auction within the same ten seconds. */
leat_stream *nexmark_new_sellers(leat_topology *topology)
{
    leat_stream *joined = leat_map_values(leat_source(topology, "persons", NULL), as_joined, NULL);
    leat_stream *sold = leat_map_values(leat_source(topology, "auctions", NULL), as_sold, NULL);
    leat_table *activity = leat_reduce(leat_merge(joined, sold), "activity", combine, NULL,
                                       LEAT_TABLE(.window = &tumbling, .emit = LEAT_EMIT_ON_CLOSE));
    return leat_flat_map(leat_changes(activity), report_new, NULL);
}
