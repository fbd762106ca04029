/* The subcommand `import`. */
#include "base/arena.h"
#include "cli/app.h"
#include "cli/flags.h"
#include <inttypes.h>
#include <leat/import.h>

static leat_error *tell_store(const leat_import_store *store, void *user)
{
    (void)user;
    printf("Store %s: ", store->name);
    if (store->topic)
        printf("%" PRId64 " records from %s (%" PRId64 " deletions, %" PRId64 " dropped)\n",
               store->records, store->topic, store->deletions, store->dropped);
    else
        printf("starts empty\n");
    if (store->misplaced)
        printf("  Its partitioner would put %" PRId64
               " of them elsewhere, so lookups will ask every "
               "partition. To fix: set input.partitioner to what the input's producers use\n",
               store->misplaced);
    (void)fflush(stdout);
    return NULL;
}

static leat_error *tell_input(const leat_import_input *input, void *user)
{
    (void)user;
    printf("Input %s: ", input->topic);
    if (input->adopted)
        printf("goes on from its offsets in %" PRId64 " of %" PRId64 " partitions, %" PRId64
               " from their ends\n",
               input->adopted, input->partitions, input->unread);
    else
        printf("takes no offsets, so start.from leaves %" PRId64 " to read\n", input->unread);
    (void)fflush(stdout);
    return NULL;
}

typedef struct importing {
    const leat_main_options *program;
    bool done_before;
} importing;

static leat_error *convert(leat_import_entry *entry, leat_arena *scratch, void *user)
{
    const leat_main_options *program = ((importing *)user)->program;
    return program->import_converter(entry, scratch, program->import_user);
}

static void keep_report(const leat_import_report *report, void *user)
{
    ((importing *)user)->done_before = report->done_before;
}

enum {
    STORE,
    TOPIC,
    SKIP,
    NEW_INPUT,
    LIST_COUNT
};

static leat_error *read_arguments(int argc, char **argv, leat_arena *arena,
                                  leat_import_options *options)
{
    size_t room = (size_t)argc + 1, counts[LIST_COUNT] = {0};
    const char **lists[LIST_COUNT];
    for (size_t i = 0; i < LIST_COUNT; i++)
        if (!(lists[i] = leat__arena_array(arena, room, sizeof *lists[i])))
            return leat_error_no_memory();
    bool writes = false;
    const leat__flag flags[] = {
        {"--from", .value = &options->from},
        {"--store", .value = lists[STORE], .count = &counts[STORE]},
        {"--topic", .value = lists[TOPIC], .count = &counts[TOPIC]},
        {"--skip", .value = lists[SKIP], .count = &counts[SKIP]},
        {"--new-input", .value = lists[NEW_INPUT], .count = &counts[NEW_INPUT]},
        {"--yes", .given = &writes},
        {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    options->renamed = lists[STORE];
    options->topics = lists[TOPIC];
    options->skipped = lists[SKIP];
    options->new_inputs = lists[NEW_INPUT];
    options->flags = writes ? LEAT_IMPORT_APPLY : 0;
    return error;
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    importing self = {.program = user};
    leat_import_options options =
        *LEAT_IMPORT(.convert = self.program->import_converter ? convert : NULL,
                     .visit_store = tell_store, .visit_input = tell_input, .report = keep_report,
                     .user = &self);
    leat_arena *arena = leat_arena_new();
    leat_error *error =
        arena ? read_arguments(argc, argv, arena, &options) : leat_error_no_memory();
    if (!error) error = leat_import(topology, settings, &options);
    leat_arena_free(arena);
    if (error) return error;
    if (self.done_before)
        printf("An import has finished already, so nothing was changed. Start the nodes.\n");
    else if (options.flags & LEAT_IMPORT_APPLY)
        printf("Imported. Start the nodes.\n");
    else
        printf("Nothing was changed. Add --yes to import.\n");
    return NULL;
}

leat_command leat__app_import(const leat_main_options *options)
{
    return *LEAT_COMMAND(
            .name = "import", .run = run, .user = (void *)options,
            .arguments = "[--from APPLICATION] [--store STORE=NAME]... [--topic STORE=TOPIC]... "
                         "[--skip NAME]... [--new-input TOPIC]... [--yes]",
            .help =
                "Take the first state from a Kafka Streams application, or from keyed topics\n\n"
                "  --from APPLICATION   Its application.id. It is stopped and drained\n"
                "  --store STORE=NAME   It calls this store NAME\n"
                "  --topic STORE=TOPIC  Read this store from a keyed topic\n"
                "  --skip NAME          Start this store empty, or leave that one behind\n"
                "  --new-input TOPIC    Take no offsets for this input, which follows start.from\n"
                "  --yes                Write. Without it, all is only read and checked");
}
