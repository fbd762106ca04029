/* The application that leaves a golden set behind. It uses every operator that stores anything.
 * Each set has its own copy of this file, so it may change without outdating one.
 *
 * On `events`, an object with an "id" is an order, and any other is its key's note. The string
 * "forget" erases a memo, and "crash" ends the process. With LEAT_TEST_MINOR it only counts. */
#include <leat/leat.h>
#include <stdlib.h>

#define SECOND_MS ((int64_t)1000)
#define DAY_MS (86400 * SECOND_MS)
#define YEAR_MS (365 * DAY_MS)

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"order\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"},"
    "{\"name\":\"customer\",\"type\":\"string\"},{\"name\":\"friend\",\"type\":\"string\"}]}";

static leat_json field_of(const leat_record *record, const char *name)
{
    leat_json json = {0};
    leat_error_free(leat_json_parse(record->value, &json));
    return leat_json_field(json, name);
}

static bool is_order(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return field_of(record, "id").type == LEAT_JSON_NUMBER;
}

static leat_bytes text_of(leat_context *context, const leat_record *record, void *name)
{
    leat_json field = field_of(record, name);
    leat_bytes text = field.text;
    leat_json_to_string(field, leat_scratch(context), &text);
    return text;
}

static leat_bytes pair(leat_context *context, leat_bytes key, leat_bytes left, leat_bytes right,
                       void *user)
{
    (void)key, (void)user;
    return leat_arena_printf(leat_scratch(context), "%.*s|%.*s", LEAT_FORMAT(left),
                             LEAT_FORMAT(right));
}

static void by_friend(leat_context *context, leat_record *record, void *user)
{
    (void)user;
    record->key = text_of(context, record, "friend");
}

static void label(leat_context *context, leat_record *record, void *name)
{
    leat_record_set_header(record, leat_scratch(context), "from", leat_text(name));
}

static void tell(leat_stream *stream, char *name)
{
    leat_sink(leat_map(stream, label, name), "results", NULL);
}

static void remember(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *memos = leat_context_store(context, "memos");
    if (leat_bytes_equal(record->value, LEAT_LITERAL("\"crash\""))) abort();
    if (leat_bytes_equal(record->value, LEAT_LITERAL("\"forget\""))) {
        leat_store_delete(memos, record->key);
        leat_scrub(context);
        return;
    }
    leat_forward(context, record);
    if (!is_order(context, record, NULL)) return;
    leat_bytes before = leat_store_get(memos, record->key), id = text_of(context, record, "id");
    leat_store_put_ttl(
        memos, record->key,
        leat_arena_printf(leat_scratch(context), "%.*s%.*s;", LEAT_FORMAT(before), LEAT_FORMAT(id)),
        YEAR_MS);
    leat_store_put_ttl(leat_context_store(context, "leases"), record->key, id, 500 * YEAR_MS);
}

static leat_error *refuse(leat_bytes value, int64_t from, leat_buf *out, void *user)
{
    (void)value, (void)out, (void)user;
    return leat_error_new(LEAT_ERR_CORRUPT, "no build has written the version %d", (int)from);
}

static leat_stream *add_memos(leat_topology *topology, leat_stream *events)
{
    const leat_policy *archived =
        LEAT_POLICY(.ttl_ms = LEAT_FOREVER, .archive_after_ms = 60 * SECOND_MS, .interval_ms = 300);
    const leat_policy *leased = LEAT_POLICY(.ttl_ms = LEAT_FOREVER, .ttl_clock = LEAT_WALL_CLOCK);
    const leat_value_version *third = LEAT_VALUE_VERSION(.number = 3, .upgrade = refuse);
    const leat_serde *text = leat_serde_string();
    leat_declare_store(topology, "memos",
                       LEAT_STORE(.value = text, .policy = archived, .value_version = third));
    leat_declare_store(topology, "leases", LEAT_STORE(.value = text, .policy = leased));
    return leat_process(events, "remember",
                        LEAT_PROCESSOR(.process = remember, .stores = LEAT_LIST("memos", "leases"),
                                       .flags = LEAT_KEEPS_KEYS),
                        NULL);
}

static leat_table *count_in(leat_stream *orders, const char *name, leat_window window, int64_t emit)
{
    window.grace_ms = DAY_MS;
    window.keep_ms = YEAR_MS;
    return leat_count(orders, name, LEAT_TABLE(.window = &window, .emit = emit));
}

static void add_windows(leat_stream *orders)
{
    const leat_window *hopping = LEAT_WINDOW(.length_ms = 20000, .advance_ms = 10000);
    const leat_window *sliding = LEAT_WINDOW(.kind = LEAT_WINDOW_SLIDING, .length_ms = 8000);
    const leat_window *sessions = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 8000);
    tell(leat_changes(count_in(orders, "hopping", *hopping, LEAT_EMIT_ON_CLOSE)), "hopping");
    tell(leat_changes(count_in(orders, "sliding", *sliding, LEAT_EMIT_ON_CLOSE)), "sliding");
    tell(leat_changes(count_in(orders, "sessions", *sessions, LEAT_EMIT_ON_CLOSE)), "sessions");
    leat_table *minutes =
        count_in(orders, "minutes", *LEAT_WINDOW(.length_ms = 60000), LEAT_EMIT_EVERY);
    tell(leat_changes(leat_suppress(minutes, "held", NULL)), "held");
}

static void add_joins(leat_topology *topology, leat_stream *orders, leat_stream *notes)
{
    const leat_serde *text = leat_serde_string();
    const leat_table_options *texts = LEAT_TABLE(.value = text);
    tell(leat_join_streams(orders, notes, "near",
                           LEAT_JOIN(.join = pair, .type = LEAT_JOIN_OUTER, .before_ms = 5000,
                                     .after_ms = 5000, .grace_ms = DAY_MS)),
         "near");
    leat_table *versions =
        leat_to_table(notes, "versions", LEAT_TABLE(.value = text, .history_ms = YEAR_MS));
    tell(leat_join_table(orders, versions, "then", LEAT_JOIN(.join = pair, .grace_ms = DAY_MS)),
         "then");
    tell(leat_join_global(orders, leat_global_table(topology, "towns", "towns", NULL),
                          LEAT_JOIN(.join = pair)),
         "towns");
    leat_table *lefts = leat_to_table(orders, "lefts", texts);
    leat_table *rights = leat_to_table(notes, "rights", texts);
    leat_join_tables(lefts, rights, "both",
                     LEAT_JOIN(.join = pair, .type = LEAT_JOIN_OUTER, .table = texts));
    leat_join_tables(lefts, rights, "foreign",
                     LEAT_JOIN(.join = pair, .key = text_of, .user = "friend", .table = texts));
    leat_regroup(lefts, "regrouped", LEAT_GROUPING(.group = by_friend), NULL);
}

/* A set is made in January 2024, so its timers of the wall clock ring only when it is resumed. */
static void remind(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record timer = *record;
    timer.timestamp_ms += DAY_MS;
    leat_timer_set(context, LEAT_STREAM_TIME, &timer);
    timer.timestamp_ms += YEAR_MS;
    leat_timer_set(context, LEAT_WALL_CLOCK, &timer);
}

static void ring(leat_context *context, const leat_record *timer, void *user)
{
    (void)user;
    leat_forward(context, timer);
}

static leat_lake_action classify(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return field_of(record, "last").type == LEAT_JSON_BOOL ? LEAT_LAKE_DELETE : LEAT_LAKE_PUT;
}

static void add_lake(leat_topology *topology, leat_stream *orders)
{
    const char *const *key = LEAT_LIST("customer");
    leat_lake_sink(orders, "orders",
                   LEAT_LAKE(.schema = schema, .flags = LEAT_LAKE_ADOPT_FIELDS, .writers = 1));
    leat_lake_sink(orders, "merged",
                   LEAT_LAKE(.schema = schema, .key = key, .ordering = "id", .buckets = 1,
                             .partition_by = LEAT_LIST("friend"), .classify = classify,
                             .writers = 1));
    leat_lake_sink(orders, "copied",
                   LEAT_LAKE(.schema = schema, .key = key, .ordering = "id", .buckets = 2,
                             .type = LEAT_LAKE_COPY_ON_WRITE, .classify = classify, .writers = 1));
    leat_stream *rows =
        leat_lake_source(topology, "orders", LEAT_LAKE_SOURCE(.topic = "elder-lake-events"));
    tell(leat_map_values(rows, text_of, "id"), "lake");
}

int main(int argc, char **argv)
{
    if (getenv("LEAT_TEST_MINOR")) {
        leat_topology *minor = leat_topology_new("minor");
        leat_count(leat_source(minor, "tallies", NULL), "counts", NULL);
        return leat_main(minor, argc, argv, NULL);
    }
    leat_topology *topology = leat_topology_new("elder");
    leat_stream *events = leat_source(topology, "events", LEAT_SOURCE(.value = leat_serde_json()));
    leat_stream *notes = NULL;
    leat_stream *orders = leat_branch(add_memos(topology, events), is_order, NULL, &notes);
    tell(leat_changes(leat_count(orders, "counts", LEAT_TABLE(.emit = LEAT_EMIT_EVERY))), "counts");
    leat_count(leat_map(orders, by_friend, NULL), "befriended", NULL);
    tell(leat_deduplicate(orders, "seen",
                          LEAT_DEDUPLICATE(.id = text_of, .user = "friend", .span_ms = YEAR_MS)),
         "seen");
    tell(leat_process(orders, "remind", LEAT_PROCESSOR(.process = remind, .on_timer = ring), NULL),
         "remind");
    add_windows(orders);
    add_joins(topology, orders, notes);
    add_lake(topology, orders);
    return leat_main(topology, argc, argv, NULL);
}
