/* Where the source stands. Its changelogs match its offsets only if it has stopped with no
 * transaction open and nothing on its way through a repartition. */
#include "runtime/import_private.h"

#include "runtime/foreign_group.h"
#include "runtime/stamp.h"
#include <inttypes.h>

static leat_error *read_feed(leat__importer *import, leat__import_feed *feed)
{
    size_t count = (size_t)feed->partitions;
    feed->places = leat__arena_array(&import->arena, count + 1, sizeof *feed->places);
    feed->metadata = leat__arena_array(&import->arena, count + 1, sizeof *feed->metadata);
    if (import->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++)
        feed->places[i] = (leat__place){.topic = feed->topic, .partition = (int32_t)i};
    return leat__kafka_offsets_in_full(import->source, feed->places, count, import->is_stopped,
                                       &import->arena, feed->metadata);
}

static leat_error *add_repartition(leat__importer *import, const char *name)
{
    leat__topic_info info = {0};
    const char *topic =
        leat_arena_printf(&import->arena, "%s-%s-repartition", import->options.from, name).data;
    if (!topic) return leat_error_no_memory();
    leat_error *error = import->source->describe_topic(import->source, topic, &info);
    if (!error && info.partitions)
        import->feeds[import->feed_count++] =
            (leat__import_feed){.topic = topic, .index = -1, .partitions = info.partitions};
    return error;
}

leat_error *leat__import_read_offsets(leat__importer *import)
{
    const leat__layout *layout = import->layout;
    import->feeds = leat__arena_array(
        &import->arena, layout->topic_count + import->repartitions.count, sizeof *import->feeds);
    if (!import->feeds) return leat_error_no_memory();
    import->feed_count = 0;
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        bool exists = !leat__topic_id_equal(topic->id, (leat__topic_id){{0}});
        if (topic->kind == LEAT__TOPIC_SOURCE && exists)
            import->feeds[import->feed_count++] = (leat__import_feed){
                .topic = topic->name,
                .index = (int32_t)i,
                .partitions = topic->partitions,
                .is_new = leat__import_listed(import->options.new_inputs, topic->name)};
    }
    leat_error *error = NULL;
    for (size_t i = 0; i < import->repartitions.count && !error; i++)
        if (!leat__import_listed(import->options.skipped, import->repartitions.items[i]))
            error = add_repartition(import, import->repartitions.items[i]);
    for (size_t i = 0; i < import->feed_count && !error; i++)
        error = read_feed(import, &import->feeds[i]);
    return error;
}

const leat__import_feed *leat__import_feed_of(const leat__importer *import, const char *topic)
{
    for (size_t i = 0; i < import->feed_count; i++)
        if (import->feeds[i].index >= 0 && strcmp(import->feeds[i].topic, topic) == 0)
            return &import->feeds[i];
    return NULL;
}

static leat_error *list(leat__importer *import, const char *topic, int32_t partitions,
                        int64_t which, leat__place **places)
{
    return leat__topic_offsets(import->source, topic, partitions, which, &import->arena, places);
}

/* Of a topic that only the source writes. */
static leat_error *find_ends(leat__importer *import, const char *topic, int32_t partitions,
                             leat__place **ends)
{
    leat__place *stable = NULL;
    leat_error *error = list(import, topic, partitions, LEAT__HIGH_WATERMARK, ends);
    if (!error) error = list(import, topic, partitions, LEAT__LAST_STABLE, &stable);
    for (int32_t i = 0; !error && i < partitions; i++)
        if (stable[i].offset < (*ends)[i].offset)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_KAFKA, "a transaction is open on '%s'", topic),
                "start '%s' and stop it cleanly, or wait for its transaction.timeout.ms",
                import->options.from);
    return error;
}

static leat_error *refuse_undrained(const leat__message *message, void *from)
{
    (void)message;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_KAFKA, "'%s' is not drained, and has yet to process this record",
                       (const char *)from),
        "pause the producers of its inputs, run it until it has no lag, and stop it again");
}

/* An offset may be short of the end by commit markers and aborted records alone. */
static leat_error *check_drained(leat__importer *import, const leat__import_feed *feed)
{
    leat__place *starts = NULL, *ends = NULL;
    leat_error *error = list(import, feed->topic, feed->partitions, LEAT__LOG_START, &starts);
    if (!error) error = find_ends(import, feed->topic, feed->partitions, &ends);
    for (int32_t i = 0; !error && i < feed->partitions; i++) {
        if (feed->places[i].offset > starts[i].offset) starts[i].offset = feed->places[i].offset;
        error = leat__read_through_to(&import->reading, starts[i], ends[i].offset, refuse_undrained,
                                      (void *)import->options.from);
    }
    return error;
}

static bool has_offset(const leat__importer *import, const leat__import_feed *feed,
                       int32_t partition)
{
    leat__stamp stamp;
    const leat__place *place = &feed->places[partition];
    bool was_reset = import->options.from && leat__stamp_read(place, &stamp) && !stamp.sequence;
    return !feed->is_new && place->offset >= 0 && !was_reset;
}

static leat_error *refuse_no_offsets(const leat__importer *import, const leat__import_feed *feed,
                                     const char *where)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "'%s' has no offsets of its own for the input '%s'%s",
                       import->options.from, feed->topic, where ? where : ""),
        "if it never read that topic, give --new-input %s; if they have expired or were reset, set "
        "them to where it stopped",
        feed->topic);
}

static leat_error *check_in_log(const leat__place *next, int64_t start, int64_t end)
{
    if (next->offset >= start && next->offset <= end) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS,
                       "the offset of '%s', partition %" PRId32 ", is %" PRId64
                       ", but its log goes from %" PRId64 " to %" PRId64,
                       next->topic, next->partition, next->offset, start, end),
        "go on without the missing records with --set start.accept=deleted-input, here and on the "
        "nodes");
}

/* Reading an input from its start on top of its state would count every record twice. */
static leat_error *adopt(leat__importer *import, leat__import_feed *feed)
{
    leat__place *stable = NULL;
    leat_error *error = list(import, feed->topic, feed->partitions, LEAT__LOG_START, &feed->nexts);
    if (!error) error = list(import, feed->topic, feed->partitions, LEAT__LAST_STABLE, &stable);
    if (!error)
        error = list(import, feed->topic, feed->partitions, LEAT__HIGH_WATERMARK, &feed->ends);
    bool has_records = false, has_offsets = false;
    for (int32_t i = 0; !error && i < feed->partitions; i++) {
        leat__place *next = &feed->nexts[i];
        int64_t start = next->offset;
        has_records |= feed->ends[i].offset > 0;
        if (import->rules.from_latest) next->offset = stable[i].offset;
        if (!has_offset(import, feed, i)) continue;
        has_offsets = true;
        next->offset = feed->places[i].offset;
        if (!import->rules.deleted_input) error = check_in_log(next, start, feed->ends[i].offset);
    }
    import->replays |= has_records && !has_offsets && !import->rules.from_latest;
    if (error || !import->options.from || feed->is_new || has_offsets || !has_records) return error;
    return refuse_no_offsets(import, feed, NULL);
}

/* A task that has state and has committed no offset died in its first commit interval. */
static leat_error *check_committed(leat__importer *import, const leat__import_job *job,
                                   int32_t partition)
{
    const leat__subtopology *task = &import->layout->subtopologies[job->store->subtopology];
    const leat__import_feed *feed = NULL;
    for (size_t i = 0; i < task->input_count; i++) {
        feed = leat__import_feed_of(import, import->layout->topics[task->inputs[i]].name);
        if (!feed || feed->is_new || has_offset(import, feed, partition)) return NULL;
    }
    if (!feed || !job->ends[partition].offset || !feed->ends[partition].offset) return NULL;
    return refuse_no_offsets(import, feed,
                             leat_arena_printf(&import->arena,
                                               ", partition %" PRId32 ", though it has state there",
                                               partition)
                                 .data);
}

/* A table may be read from its own input. It then ends where the nodes go on. */
static leat_error *find_range(leat__importer *import, leat__import_job *job)
{
    const char *topic = job->told.topic;
    leat_error *error = list(import, topic, job->partitions, LEAT__LOG_START, &job->starts);
    if (error) return error;
    if (job->theirs && import->is_stopped) {
        error = find_ends(import, topic, job->partitions, &job->ends);
        for (int32_t i = 0; !error && i < job->partitions; i++)
            error = check_committed(import, job, i);
        return error;
    }
    error = list(import, topic, job->partitions, LEAT__LAST_STABLE, &job->ends);
    const leat__import_feed *feed = leat__import_feed_of(import, topic);
    for (int32_t i = 0; !error && feed && i < feed->partitions && i < job->partitions; i++)
        job->ends[i].offset = feed->nexts[i].offset;
    return error;
}

/* Where it can, it asks with a changelog, in which an offset would mean nothing to the source. */
static leat_error *find_hidden_members(leat__importer *import, bool *has)
{
    leat__place place = {0};
    const char *metadata = NULL;
    for (const leat__import_feed *feed = import->feeds; feed < import->feeds + import->feed_count;
         feed++) {
        for (int32_t i = 0; i < feed->partitions && !place.topic; i++) {
            if (feed->places[i].offset < 0) continue;
            place = feed->places[i];
            metadata = feed->metadata[i];
        }
    }
    if (!place.topic) return NULL;
    for (size_t i = 0; i < import->job_count; i++)
        if (import->jobs[i].theirs) place = (leat__place){.topic = import->jobs[i].told.topic};
    return leat__kafka_has_hidden_members(import->source, place, metadata, &import->arena, has);
}

leat_error *leat__import_check_stopped(leat__importer *import)
{
    const char *from = import->options.from;
    if (!from) return NULL;
    bool runs = false;
    leat_error *error = leat__check_stopped(import->source, from);
    if (!error) error = find_hidden_members(import, &runs);
    if (error || !runs) return error;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_KAFKA, "'%s' is running: its group has members", from),
        "stop every node; one that has not left the group stays a member until its session ends");
}

leat_error *leat__import_survey(leat__importer *import)
{
    for (const char *const *topic = import->options.new_inputs; topic && *topic; topic++)
        if (!leat__import_feed_of(import, *topic))
            return leat_error_new(LEAT_ERR_SETTING, "the topology has no input '%s'", *topic);
    leat_error *error = NULL;
    for (leat__import_feed *feed = import->feeds;
         feed < import->feeds + import->feed_count && !error; feed++)
        if (feed->index >= 0)
            error = adopt(import, feed);
        else if (import->is_stopped)
            error = check_drained(import, feed);
    for (size_t i = 0; i < import->job_count && !error; i++)
        if (import->jobs[i].told.topic) error = find_range(import, &import->jobs[i]);
    return error;
}

static leat_error *compare(const leat__importer *import, const leat__place *before,
                           const leat__place *now, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (before[i].offset != now[i].offset)
            return leat_error_fix(leat_error_new(LEAT_ERR_KAFKA,
                                                 "'%s' has run meanwhile: '%s' has moved on",
                                                 import->options.from, before[i].topic),
                                  "keep it stopped, and import again");
    return NULL;
}

leat_error *leat__import_check_unchanged(leat__importer *import)
{
    if (!import->options.from) return NULL;
    leat_error *error = NULL;
    for (size_t i = 0; i < import->feed_count && !error; i++) {
        leat__import_feed now = import->feeds[i];
        if (!(error = read_feed(import, &now)))
            error = compare(import, import->feeds[i].places, now.places, now.partitions);
    }
    for (const leat__import_job *job = import->jobs;
         job < import->jobs + import->job_count && !error; job++) {
        leat__place *ends = NULL;
        if (job->theirs && !(error = find_ends(import, job->told.topic, job->partitions, &ends)))
            error = compare(import, job->ends, ends, job->partitions);
    }
    return error ? error : leat__import_check_stopped(import);
}
