/* What a reset does with lake sinks. To append, it leaves the sink's own topics and snapshots, so
 * the sink goes on as if nothing had happened. Otherwise they go like the rest, and the table is
 * released to the new sink: empty, or as of a commit from which the inputs then go on. */
#include "base/text.h"
#include "lake/overwrite/overwrite.h"
#include "runtime/read_through.h"
#include "runtime/reset_private.h"
#include "topology/graph.h"
#include <inttypes.h>

#define MODES_FIX                                                                                  \
    "add --lake rollback (drop the rows that will be read again), --lake overwrite (drop all "     \
    "rows) or --lake append (keep them all), or one --lake TABLE=MODE for each"

/* The table that a sub-topology or a repartition belongs to; else null. */
static leat_bytes table_of(leat_bytes part)
{
    if (!leat_bytes_equal(leat__next_field(&part, '.'), LEAT_LITERAL("lake"))) return LEAT_NULL;
    leat_bytes table = leat__next_field(&part, '.');
    bool is_sinks = leat_bytes_equal(part, LEAT_LITERAL("write")) ||
                    leat_bytes_equal(part, LEAT_LITERAL("publish")) ||
                    leat_bytes_equal(part, LEAT_LITERAL("keys"));
    return is_sinks && table.size ? table : LEAT_NULL;
}

static leat_bytes table_of_topic(const leat__reset *reset, const char *topic)
{
    const char *rest = topic + strlen(reset->options.application);
    const char *infix = leat__starts_with(rest, LEAT__CHANGELOG_INFIX) ? LEAT__CHANGELOG_INFIX
                                                                       : LEAT__REPARTITION_INFIX;
    return leat__starts_with(rest, infix) ? table_of(leat_text(rest + strlen(infix))) : LEAT_NULL;
}

static leat__reset_table *find_table(const leat__reset *reset, leat_bytes name)
{
    for (size_t i = 0; name.data && i < reset->table_count; i++)
        if (leat_bytes_equal(name, leat_text(reset->tables[i].name))) return &reset->tables[i];
    return NULL;
}

static void add_table(leat__reset *reset, leat_bytes name)
{
    if (!name.data || find_table(reset, name)) return;
    const char *kept = leat_arena_printf(&reset->arena, "%.*s", LEAT_FORMAT(name)).data;
    if (kept) reset->tables[reset->table_count++].name = kept;
}

static leat_error *list_tables(leat__reset *reset)
{
    size_t shapes = reset->plan ? reset->plan->body->n_shapes : 0;
    reset->tables = leat__arena_array(&reset->arena, shapes + reset->changelogs.count + 1,
                                      sizeof *reset->tables);
    for (size_t i = 0; reset->tables && i < shapes; i++)
        add_table(reset, table_of(leat_text(reset->plan->body->shapes[i]->name)));
    for (size_t i = 0; reset->tables && i < reset->changelogs.count; i++)
        add_table(reset, table_of_topic(reset, reset->changelogs.items[i]));
    return reset->arena.failed ? leat_error_no_memory() : NULL;
}

/* Takes "TABLE=" off the front. */
static leat_error *named_table(const leat__reset *reset, const char **text, leat__reset_table **out)
{
    leat_bytes name = {*text, strcspn(*text, "=")};
    if (!(*out = find_table(reset, name)) || !(*text)[name.size])
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "'%s' names no lake table of '%s'",
                                             *text, reset->options.application),
                              "write the name that its sink has, and then '='");
    *text += name.size + 1;
    return NULL;
}

static leat_error *take_mode(leat__reset *reset, const char *text, leat__lake_mode *for_all)
{
    static const char *const names[] = {"", "rollback", "overwrite", "append"};
    leat__reset_table *table = NULL;
    leat_error *error = strchr(text, '=') ? named_table(reset, &text, &table) : NULL;
    for (leat__lake_mode mode = LEAT__LAKE_ROLLBACK; !error && mode <= LEAT__LAKE_APPEND; mode++) {
        if (strcmp(text, names[mode]) != 0) continue;
        *(table ? &table->mode : for_all) = mode;
        return NULL;
    }
    return error ? error
                 : leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "--lake cannot be '%s'", text),
                                  "give rollback, overwrite or append");
}

static leat_error *take_choices(leat__reset *reset)
{
    const leat__reset_options *options = &reset->options;
    leat__lake_mode for_all = LEAT__LAKE_UNDECIDED;
    leat_error *error = NULL;
    for (size_t i = 0; i < options->lake_mode_count && !error; i++)
        error = take_mode(reset, options->lake_modes[i], &for_all);
    for (size_t i = 0; i < options->lake_url_count && !error; i++) {
        const char *url = options->lake_urls[i];
        leat__reset_table *table = NULL;
        if (!(error = named_table(reset, &url, &table)) && table) table->url = url;
    }
    for (size_t i = 0; i < reset->table_count && !error; i++) {
        leat__reset_table *table = &reset->tables[i];
        if (!table->mode && !(table->mode = for_all))
            error = leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                                  "'%s' writes the lake table '%s', which has rows "
                                                  "of the input that it would read again",
                                                  options->application, table->name),
                                   MODES_FIX);
        else if (options->keep_state && table->mode != LEAT__LAKE_APPEND)
            error =
                leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                              "--keep-state keeps the sink of '%s'", table->name),
                               "leave it out, or choose append");
    }
    return error;
}

static bool is_appended_to(const leat__reset *reset, leat_bytes name)
{
    const leat__reset_table *table = find_table(reset, name);
    return table && table->mode == LEAT__LAKE_APPEND;
}

static void spare_topics(const leat__reset *reset, leat__names *topics)
{
    size_t kept = 0;
    for (size_t i = 0; i < topics->count; i++)
        if (!is_appended_to(reset, table_of_topic(reset, topics->items[i])))
            topics->items[kept++] = topics->items[i];
    topics->count = kept;
}

static void spare_shelves(leat__reset *reset)
{
    leat__inventory *archived = &reset->archived;
    size_t kept = 0;
    for (size_t i = 0; i < archived->count; i++) {
        const leat__shelf *shelf = &archived->shelves[i];
        leat_bytes subtopology = LEAT_NULL;
        (void)leat__task_name_split(leat_text(shelf->task), &subtopology, &(int32_t){0});
        if (!is_appended_to(reset, table_of(subtopology))) {
            archived->shelves[kept++] = *shelf;
            continue;
        }
        const leat__archived_list lists[] = {shelf->snapshots, shelf->chunks, shelf->cold};
        for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
            archived->object_count -= lists[list].count;
            for (size_t at = 0; at < lists[list].count; at++)
                archived->bytes -= lists[list].items[at].size;
        }
    }
    archived->count = kept;
}

static leat_error *open_table(leat__reset *reset, leat__reset_table *table)
{
    leat_bytes root = leat_text(leat_settings_get(reset->settings, "lake.url"));
    if (!table->url && !root.size)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "its place is not known"),
                              "set `lake.url` as the nodes have it, or give --lake-url %s=URL",
                              table->name);
    if (root.size && ((const char *)root.data)[root.size - 1] == '/') root.size--;
    if (!table->url)
        table->url =
            leat_arena_printf(&reset->arena, "%.*s/%s", LEAT_FORMAT(root), table->name).data;
    if (!table->url) return leat_error_no_memory();
    return leat__release_open(table->url, reset->options.application, &table->release);
}

/* Rows that wait there may have lower offsets than the table's. After an interrupted reset the
 * topic is gone, and was drained. */
static leat_error *check_drained(leat__reset *reset, const char *topic)
{
    leat__platform *platform = reset->platform;
    leat__topic_info info = {0};
    leat__place *ends = NULL;
    leat_error *error = platform->describe_topic(platform, topic, &info);
    if (!error && info.partitions)
        error = leat__topic_offsets(platform, topic, info.partitions, LEAT__HIGH_WATERMARK,
                                    &reset->arena, &ends);
    for (int32_t i = 0; !error && i < info.partitions; i++) {
        leat__place read = ends[i];
        if (!(error = platform->committed_offsets(platform, &read, 1)) && ends[i].offset &&
            read.offset < ends[i].offset)
            error =
                leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY,
                                              "it cannot be rolled back, since its writers have "
                                              "not read all that was sent to them"),
                               "run the application with `run --until committed` first");
    }
    return error;
}

static leat_error *roll_back(leat__reset *reset, const leat__reset_table *table,
                             leat__resumption *inputs)
{
    const char *topic =
        leat_arena_printf(&reset->arena, "%s" LEAT__REPARTITION_INFIX "lake.%s.write",
                          reset->options.application, table->name)
            .data;
    if (!topic) return leat_error_no_memory();
    leat_error *error = leat__release_roll_back(table->release, topic, inputs, reset->move_count);
    return leat_error_wrap(error ? error : check_drained(reset, topic), "the lake table '%s'",
                           table->name);
}

static leat_error *move_back(leat__reset *reset, leat__reset_move *move, int64_t offset)
{
    leat__place start = move->to;
    move->to.offset = offset;
    move->past_all = false;
    leat_error *error = reset->platform->list_offsets(reset->platform, LEAT__LOG_START, &start, 1);
    if (error || start.offset <= offset) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "a rollback needs partition %" PRId32
                                         " of '%s' from offset "
                                         "%" PRId64 ", and Kafka has it only from %" PRId64,
                                         start.partition, start.topic, offset, start.offset),
                          "give a later time with --to");
}

static leat_error *read_topic_ids(leat__reset *reset, leat__resumption *inputs)
{
    for (size_t i = 0; i < reset->move_count; i++) {
        if (i && strcmp(inputs[i].topic, inputs[i - 1].topic) == 0) {
            inputs[i].topic_id = inputs[i - 1].topic_id;
            continue;
        }
        leat__topic_info info = {0};
        leat_error *error =
            reset->platform->describe_topic(reset->platform, inputs[i].topic, &info);
        if (error) return error;
        if (!leat__topic_id_equal(info.id, (leat__topic_id){{0}}))
            inputs[i].topic_id =
                leat_arena_copy(&reset->arena, (leat_bytes){&info.id, sizeof info.id});
    }
    return reset->arena.failed ? leat_error_no_memory() : NULL;
}

/* Each table may take the inputs further back, until all agree. */
static leat_error *roll_all_back(leat__reset *reset)
{
    size_t count = reset->move_count;
    leat__resumption *inputs = leat__arena_array(&reset->arena, count + 1, sizeof *inputs);
    leat__place *ends = leat__arena_array(&reset->arena, count + 1, sizeof *ends);
    if (!inputs || !ends) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++)
        ends[i] = reset->moves[i].to;
    leat_error *error =
        count ? reset->platform->list_offsets(reset->platform, LEAT__HIGH_WATERMARK, ends, count)
              : NULL;
    for (size_t i = 0; i < count; i++)
        inputs[i] = (leat__resumption){ends[i].topic, ends[i].partition, .end = ends[i].offset};
    if (!error) error = read_topic_ids(reset, inputs);
    for (bool moved = true; moved && !error;) {
        for (size_t i = 0; i < reset->move_count; i++)
            inputs[i].offset = reset->moves[i].to.offset;
        for (size_t i = 0; i < reset->table_count && !error; i++)
            if (reset->tables[i].mode == LEAT__LAKE_ROLLBACK && reset->tables[i].release)
                error = roll_back(reset, &reset->tables[i], inputs);
        moved = false;
        for (size_t i = 0; i < reset->move_count && !error; i++) {
            if (inputs[i].offset == reset->moves[i].to.offset) continue;
            error = move_back(reset, &reset->moves[i], inputs[i].offset);
            moved = true;
        }
    }
    return error;
}

leat_error *leat__reset_find_tables(leat__reset *reset)
{
    leat_error *error = list_tables(reset);
    if (error || (error = take_choices(reset))) return error;
    spare_topics(reset, &reset->changelogs);
    spare_topics(reset, &reset->others);
    spare_shelves(reset);
    for (size_t i = 0; i < reset->table_count && !error; i++)
        if (reset->tables[i].mode != LEAT__LAKE_APPEND)
            error = leat_error_wrap(open_table(reset, &reset->tables[i]), "the lake table '%s'",
                                    reset->tables[i].name);
    return error || !reset->table_count ? error : roll_all_back(reset);
}

leat_error *leat__reset_release_tables(leat__reset *reset)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < reset->table_count && !error; i++)
        if (reset->tables[i].release)
            error = leat_error_wrap(leat__release_commit(reset->tables[i].release),
                                    "the lake table '%s'", reset->tables[i].name);
    return error;
}

void leat__reset_close_tables(leat__reset *reset)
{
    for (size_t i = 0; i < reset->table_count; i++)
        leat__release_close(reset->tables[i].release);
}
