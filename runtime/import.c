/* An import reads everything twice. The first pass is the dry run: it finds what would fail before
 * anything is written, and the stream times, which say which windows are still open. */
#include "runtime/import_private.h"

#include "base/options.h"
#include "runtime/config.h"
#include "runtime/stamp.h"
#include "topology/times.h"

static leat_error *open_source(leat__importer *import, const leat_settings *settings)
{
    const char *from = import->options.from;
    leat__platform *platform = leat__seeder_platform(import->seeder);
    import->layout = leat__seeder_layout(import->seeder);
    import->rules = leat__config_read(settings).start;
    if (__builtin_add_overflow(platform->wall_ms(platform),
                               leat_settings_get_int(settings, "timestamp.max.ahead.ms"),
                               &import->latest_ms))
        import->latest_ms = INT64_MAX;
    leat_error *error = leat__platform_open(settings, from ? from : import->layout->application,
                                            (leat__log){0}, &import->source);
    import->reading.platform = import->source;
    if (!error) error = leat__import_match(import);
    return error ? error : leat__import_read_offsets(import);
}

static bool is_adopted(const leat__place *ours, const leat__place *theirs)
{
    leat__stamp stamp;
    return leat__stamp_read(ours, &stamp) && stamp.grant == LEAT__SEEDED_GRANT &&
           (theirs->offset < 0 || theirs->offset == ours->offset);
}

static leat_error *check_done(leat__importer *import)
{
    leat__platform *platform = leat__seeder_platform(import->seeder);
    for (const leat__import_feed *feed = import->feeds; feed < import->feeds + import->feed_count;
         feed++) {
        for (int32_t i = 0; feed->index >= 0 && !feed->is_new && i < feed->partitions; i++) {
            leat__place ours = feed->places[i];
            leat_error *error = platform->stable_offsets(platform, &ours, 1);
            if (error) return error;
            if (is_adopted(&ours, &feed->places[i])) continue;
            return leat_error_fix(
                leat_error_new(LEAT_ERR_TOPOLOGY,
                               "'%s' has the state of an earlier import, and the offsets of '%s' "
                               "have changed since",
                               import->layout->application, feed->topic),
                "import under another application.id, or drop that state with `leat reset`");
        }
    }
    return NULL;
}

static leat_error *tell_input(leat__importer *import, const leat__import_feed *feed)
{
    leat_import_input input = {.topic = feed->topic, .partitions = feed->partitions};
    for (int32_t i = 0; i < feed->partitions; i++) {
        input.adopted += !feed->is_new && feed->places[i].offset >= 0;
        input.unread += leat__later(feed->ends[i].offset - feed->nexts[i].offset, 0);
    }
    return import->options.visit_input(&input, import->options.user);
}

static leat_error *rehearse(leat__importer *import)
{
    const leat_import_options *options = &import->options;
    leat_error *error = NULL;
    for (size_t i = 0; i < import->job_count && !error; i++)
        if (!(error = leat__import_copy(import, &import->jobs[i], false)) && options->visit_store)
            error = options->visit_store(&import->jobs[i].told, options->user);
    for (size_t i = 0; i < import->feed_count && options->visit_input && !error; i++)
        if (import->feeds[i].index >= 0) error = tell_input(import, &import->feeds[i]);
    return error;
}

static leat_error *adopt_offsets(leat__importer *import, const leat__import_feed *feed,
                                 const leat__subtopology *reader)
{
    leat_error *error = NULL;
    for (int32_t i = 0; i < feed->partitions && !error; i++) {
        int64_t time_ms;
        leat__seeder_set_offset(import->seeder, feed->index, i, feed->nexts[i].offset);
        if (!feed->is_new &&
            leat__streams_time(feed->metadata[i], NULL, &import->arena, &time_ms) &&
            time_ms <= import->latest_ms)
            error = leat__seeder_set_time(import->seeder, reader->first_task + (size_t)i, NULL,
                                          time_ms);
    }
    return error;
}

static leat_error *adopt_inputs(leat__importer *import, const leat__subtopology *subtopology)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < subtopology->input_count && !error; i++) {
        const char *topic = import->layout->topics[subtopology->inputs[i]].name;
        const leat__import_feed *feed = leat__import_feed_of(import, topic);
        if (feed) error = adopt_offsets(import, feed, subtopology);
    }
    return error;
}

/* The step of a store with times has come as far as its latest entry, and a filter ahead of it may
 * have let the task come further. Only where a retention has emptied the changelog is that unknown.
 */
static leat_error *set_times(leat__importer *import, const leat__import_job *job, int32_t partition)
{
    const leat__store_layout *store = job->store;
    size_t task = import->layout->subtopologies[store->subtopology].first_task + (size_t)partition;
    int64_t time_ms = job->times_ms[partition];
    bool timed = store->kind != LEAT_STORE_PLAIN;
    if (!timed && !job->theirs) return NULL;
    leat_error *error = leat__seeder_set_time(import->seeder, task, NULL, time_ms);
    if (!timed || (time_ms < 0 && job->theirs && job->starts[partition].offset > 0)) return error;
    const char *const *steps = store->declared->options.timed_by;
    const char *const first[] = {store->declared->user->name, NULL};
    for (steps = steps ? steps : first; *steps && !error; steps++)
        error = leat__seeder_set_time(import->seeder, task, *steps, time_ms);
    return error;
}

static leat_error *write_store(leat__importer *import, leat__import_job *job)
{
    if (!job->told.topic) return NULL;
    leat_error *error = leat__import_copy(import, job, true);
    int32_t partitions = import->layout->subtopologies[job->store->subtopology].partitions;
    for (int32_t i = 0; i < partitions && !error; i++)
        error = set_times(import, job, i);
    return error;
}

/* Or they would begin at their task's time, and find the old records late. */
static leat_error *hold_steps_back(leat__importer *import)
{
    leat_error *error = NULL;
    for (const leat__node *step = import->layout->topology->nodes; step; step = step->next) {
        if (step->kind != LEAT__NODE_PROCESSOR || !step->name) continue;
        const leat__subtopology *tasks = &import->layout->subtopologies[step->subtopology];
        for (size_t i = 0; i < (size_t)tasks->partitions && !error; i++)
            error = leat__seeder_set_time(import->seeder, tasks->first_task + i, step->name, -1);
    }
    return error;
}

static leat_error *write_all(leat__importer *import)
{
    leat_error *error = leat__seeder_begin(import->seeder);
    if (!error && import->replays) error = hold_steps_back(import);
    for (size_t i = 0; i < import->job_count && !error; i++)
        error = write_store(import, &import->jobs[i]);
    for (size_t i = 0; i < import->layout->subtopology_count && !error; i++)
        error = adopt_inputs(import, &import->layout->subtopologies[i]);
    if (!error) error = leat__import_check_unchanged(import);
    return error ? error : leat__seeder_finish(import->seeder);
}

/* So the names and the converter can be tried ahead of the downtime. It takes `refusal`. */
static leat_error *rehearse_beside(leat__importer *import, leat_error *refusal)
{
    if (import->options.flags & LEAT_IMPORT_APPLY || leat_error_get_code(refusal) != LEAT_ERR_KAFKA)
        return refusal;
    leat_error *error = leat__import_survey(import);
    if (!error) error = rehearse(import);
    if (!error) return leat_error_wrap(refusal, "the stores can be imported, but not now");
    leat_error_free(refusal);
    return error;
}

static leat_error *run(leat__importer *import, const leat_settings *settings,
                       leat_import_report *report)
{
    leat_error *error = open_source(import, settings);
    if (error) return error;
    if ((error = leat__import_check_stopped(import))) return rehearse_beside(import, error);
    import->is_stopped = true;
    if ((error = leat__import_read_offsets(import))) return error;
    bool done = leat__seeder_found(import->seeder) == LEAT__SEEDING_FINISHED;
    report->done_before = done;
    if (done) return check_done(import);
    if ((error = leat__import_survey(import)) || (error = rehearse(import))) return error;
    return import->options.flags & LEAT_IMPORT_APPLY ? write_all(import) : NULL;
}

static leat_error *check_options(const leat_import_options *options)
{
    if (options->flags & ~(uint64_t)LEAT_IMPORT_APPLY)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "an import has a flag that is no leat_import_flag");
    if (options->from ? options->from[0] : options->topics && *options->topics) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "there is nothing to import from"),
                          "give --from APPLICATION, or --topic STORE=TOPIC");
}

leat_error *leat_import(leat_topology *topology, const leat_settings *settings,
                        const leat_import_options *options)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "an import needs settings");
    leat__importer import = {0};
    leat_import_report report = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_import_options, &import.options, options);
    if (!error) error = check_options(&import.options);
    if (!error) error = leat__seeder_open(topology, settings, (leat__log){0}, &import.seeder);
    if (!error) error = run(&import, settings, &report);
    if (!error && import.options.report) import.options.report(&report, import.options.user);
    leat__read_through_close(&import.reading);
    if (import.source) import.source->close(import.source);
    leat__seeder_close(import.seeder);
    leat__arena_release(&import.arena);
    return error;
}
