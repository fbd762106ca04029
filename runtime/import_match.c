/* Which topic each store comes from. No state is left behind, and no store starts empty, unless the
 * user has said so. All that stands in the way is named at once. */
#include "runtime/import_private.h"

#include "base/buf.h"
#include "runtime/reset_private.h"

typedef struct matching {
    leat__importer *import;
    leat_buf faults;
} matching;

LEAT_PRINTF(2, 3) static void fault(matching *self, const char *format, ...)
{
    if (self->faults.size) leat_buf_printf(&self->faults, "; ");
    va_list arguments;
    va_start(arguments, format);
    leat__buf_vprintf(&self->faults, format, arguments);
    va_end(arguments);
}

bool leat__import_listed(const char *const *list, const char *name)
{
    for (; list && *list; list++)
        if (strcmp(*list, name) == 0) return true;
    return false;
}

static const char *mapped(const char *const *pairs, const char *store)
{
    size_t size = strlen(store);
    for (; pairs && *pairs; pairs++)
        if (strncmp(*pairs, store, size) == 0 && (*pairs)[size] == '=') return *pairs + size + 1;
    return NULL;
}

static leat__names find_names(leat__importer *import, leat__names topics, const char *ending)
{
    const char *from = import->options.from;
    size_t head = strlen(from) + 1, tail = strlen(ending);
    leat__names found = {leat__arena_array(&import->arena, topics.count + 1, sizeof(char *)), 0};
    for (size_t i = 0; found.items && i < topics.count; i++) {
        const char *topic = topics.items[i];
        size_t size = strlen(topic);
        if (size <= head + tail || strncmp(topic, from, head - 1) != 0 || topic[head - 1] != '-' ||
            strcmp(topic + size - tail, ending) != 0 ||
            leat__layout_topic(import->layout, topic) >= 0)
            continue;
        found.items[found.count++] =
            leat_arena_printf(&import->arena, "%.*s", (int)(size - head - tail), topic + head).data;
    }
    return found;
}

static leat_error *list_topics(leat__importer *import)
{
    leat__names topics = {0};
    if (!import->options.from) return NULL;
    leat_error *error = leat__kafka_list_topics(import->source, &import->arena, &topics);
    if (error) return error;
    import->changelogs = find_names(import, topics, "-changelog");
    import->repartitions = find_names(import, topics, "-repartition");
    return import->arena.failed ? leat_error_no_memory() : NULL;
}

/* NULL unless it is of a kind that Kafka Streams keeps in a form which leat cannot use. */
static const char *obstacle(const leat__store_layout *store)
{
    static const char *const kinds[][2] = {
        {"leat-join-1", "the records of a stream join"},
        {"leat-pointers-1", "a foreign-key join's subscriptions"},
        {"leat-sliding-1", "the records of sliding windows"},
        {"leat-suppress-1", "a suppress buffer"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(store->value->name, kinds[i][0]) == 0) return kinds[i][1];
    return store->kind == LEAT_STORE_VERSIONS ? "versions" : NULL;
}

/* Such a store is made from another's entries, or has no counterpart in Kafka Streams. */
static bool is_leats_own(const leat__layout *layout, const leat__store_layout *store)
{
    for (const leat__sink *sink = layout->topology->sinks; sink; sink = sink->next) {
        size_t size = strlen(sink->name);
        if (strncmp(store->name, sink->name, size) == 0 && store->name[size] == '.') return true;
    }
    return strncmp(store->key->name, "leat-", 5) == 0 ||
           strncmp(store->value->name, "leat-", 5) == 0 ||
           strcmp(store->declared->user->processor.kind, "lake source") == 0;
}

static void find_origin(matching *self, leat__import_job *job)
{
    leat__importer *import = self->import;
    const leat_import_options *options = &import->options;
    const char *name = job->store->name, *renamed = mapped(options->renamed, name);
    const char *topic = mapped(options->topics, name), *holds = obstacle(job->store);
    bool skipped = leat__import_listed(options->skipped, name);
    if (skipped + (renamed != NULL) + (topic != NULL) > 1)
        fault(self, "store '%s' is given more than one origin", name);
    if (skipped || (!topic && !options->from)) return;
    if (holds) {
        fault(self, "store '%s' holds %s, which cannot be imported", name, holds);
    } else if (topic) {
        job->told.topic = topic;
        job->told.origin = LEAT_IMPORT_TOPIC;
    } else {
        job->theirs = renamed ? renamed : name;
        job->told.topic =
            leat_arena_printf(&import->arena, "%s-%s-changelog", options->from, job->theirs).data;
        job->told.origin = LEAT_IMPORT_CHANGELOG;
    }
}

static leat_error *check_topic(matching *self, leat__import_job *job)
{
    const leat_import_store *told = &job->told;
    leat__platform *platform = self->import->source;
    leat__topic_info info = {0};
    leat_error *error = leat__check_topic(told->topic);
    if (error || (error = platform->describe_topic(platform, told->topic, &info))) return error;
    job->partitions = info.partitions;
    int32_t partitions = self->import->layout->subtopologies[job->store->subtopology].partitions;
    bool placed = !job->theirs && job->store->partitioner->partition;
    if (!info.partitions)
        fault(self, "store '%s' has no topic '%s'", told->name, told->topic);
    else if (!placed && info.partitions != partitions)
        fault(self, "store '%s' has %d partitions, and '%s' has %d", told->name, partitions,
              told->topic, info.partitions);
    return NULL;
}

static const leat__import_job *job_named(const leat__importer *import, leat_bytes name)
{
    for (size_t i = 0; i < import->job_count; i++)
        if (leat_bytes_equal(leat_text(import->jobs[i].told.name), name)) return &import->jobs[i];
    return NULL;
}

static void check_pairs(matching *self, const char *const *pairs)
{
    for (const char *const *pair = pairs; pair && *pair; pair++) {
        size_t size = strcspn(*pair, "=");
        const leat__import_job *job = job_named(self->import, (leat_bytes){*pair, size});
        if (!job || !(*pair)[size])
            fault(self, "'%s' does not begin with a store's name and '='", *pair);
        else if (mapped(pairs, job->told.name) != *pair + size + 1)
            fault(self, "store '%s' is given more than one origin", job->told.name);
    }
}

static void check_lists(matching *self)
{
    const leat__importer *import = self->import;
    const leat_import_options *options = &import->options;
    check_pairs(self, options->renamed);
    check_pairs(self, options->topics);
    if (!options->from && options->renamed && *options->renamed)
        fault(self, "'%s' names a store of no application", *options->renamed);
    for (const char *const *name = options->skipped; name && *name; name++)
        if (!job_named(import, leat_text(*name)) &&
            !leat__import_listed(import->changelogs.items, *name) &&
            !leat__import_listed(import->repartitions.items, *name))
            fault(self, "there is nothing called '%s' to skip", *name);
}

static void check_left_behind(matching *self, const char *theirs)
{
    const leat__importer *import = self->import;
    for (const leat__import_job *job = import->jobs; job < import->jobs + import->job_count; job++)
        if (strcmp(job->theirs ? job->theirs : job->told.name, theirs) == 0 &&
            (job->told.topic || obstacle(job->store)))
            return;
    if (!leat__import_listed(import->options.skipped, theirs))
        fault(self, "no store takes '%s' of '%s'", theirs, import->options.from);
}

leat_error *leat__import_match(leat__importer *import)
{
    const leat__layout *layout = import->layout;
    matching self = {import, leat_arena_buf(&import->arena)};
    import->jobs = leat__arena_array(&import->arena, layout->store_count + 1, sizeof *import->jobs);
    if (!import->jobs) return leat_error_no_memory();
    leat_error *error = list_topics(import);
    for (size_t i = 0; i < layout->store_count && !error; i++) {
        const leat__store_layout *store = &layout->stores[i];
        if (is_leats_own(layout, store) && !obstacle(store)) continue;
        leat__import_job *job = &import->jobs[import->job_count++];
        *job = (leat__import_job){.told.name = store->name, .store = store};
        find_origin(&self, job);
        if (job->told.topic) error = check_topic(&self, job);
    }
    if (error) return error;
    check_lists(&self);
    for (size_t i = 0; i < import->changelogs.count; i++)
        check_left_behind(&self, import->changelogs.items[i]);
    if (import->arena.failed) return leat_error_no_memory();
    if (!self.faults.size) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "%.*s", LEAT_FORMAT(leat_buf_bytes(&self.faults))),
        "match a store with --store STORE=NAME or --topic STORE=TOPIC, and with as many partitions "
        "as its changelog; or do without its state with --skip NAME");
}
