/* `leat dead-letters`. runtime/letters.h says why a replay is safe to kill and to repeat. */
#include "cli/command_letters.h"

#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "runtime/letters.h"
#include <inttypes.h>
#include <stdio.h>

enum {
    LISTED_BY_DEFAULT = 100,
    OBSTACLES_MOST = 16
};

typedef struct obstacle {
    const char *text;
    uint64_t count;
    leat__letter_id first;
} obstacle;

typedef struct request {
    const char *application;
    leat__letter_filter filter;
    uint64_t limit;
    bool as_json, all, agreed, in_full;
    leat_arena arena, scratch;

    /* What it has met. */
    uint64_t shown, waiting, replayed;
    bool more;
    leat__text_table table;
    uint64_t *waiting_for; /* By destination. */
    obstacle obstacles[OBSTACLES_MOST];
} request;

static leat_error *print_letter(const leat__letter *letter, int32_t destination, bool *enough,
                                void *user)
{
    (void)destination;
    request *asked = user;
    if (letter->replayed && !asked->all) {
        asked->replayed++;
        return NULL;
    }
    if ((asked->more = *enough = asked->shown == asked->limit)) return NULL;
    leat_arena_reset(&asked->scratch);
    if (asked->shown++ && asked->in_full && !asked->as_json) putchar('\n');
    *enough = asked->shown == asked->filter.id_count;
    if (asked->as_json) return leat__letter_print_json(letter, &asked->scratch);
    if (asked->in_full)
        leat__letter_print(letter, &asked->scratch);
    else
        leat__letter_add_row(&asked->table, letter, &asked->scratch);
    return NULL;
}

static leat_error *list(leat__letters *letters, request *asked)
{
    leat_error *error = leat__letters_scan(letters, &asked->filter, print_letter, asked);
    if (!error && asked->table.count) error = leat__text_table_print(&asked->table);
    if (error) return error;
    if (asked->in_full && asked->shown == 0)
        return leat_error_new(LEAT_ERR_NOT_FOUND, "'%s' has no such letter", letters->topic);
    if (asked->shown == 0 && !asked->as_json) leat__print_line("No dead letters");
    if (asked->more) leat__print_remark("There are more; raise --limit to see them");
    if (asked->replayed)
        leat__print_remark("%" PRIu64 " that have been replayed are left out; --all shows them",
                           asked->replayed);
    return NULL;
}

/* The last place takes all that find no other. */
static void count_obstacle(request *asked, const leat__letter *letter)
{
    obstacle *known = asked->obstacles, *last = &asked->obstacles[OBSTACLES_MOST - 1];
    while (known < last && known->text &&
           !leat_bytes_equal(leat_text(known->text), letter->obstacle))
        known++;
    if (known->count++) return;
    known->first = letter->id;
    known->text =
        known == last
            ? "other reasons"
            : leat_arena_printf(&asked->arena, "%.*s", LEAT_FORMAT(letter->obstacle)).data;
}

static leat_error *count_letter(const leat__letter *letter, int32_t destination, bool *enough,
                                void *user)
{
    request *asked = user;
    if (letter->replayed) {
        asked->replayed++;
    } else if (letter->obstacle.data) {
        count_obstacle(asked, letter);
    } else {
        asked->waiting_for[destination]++;
        *enough = ++asked->waiting == asked->limit;
    }
    return asked->arena.failed ? leat_error_no_memory() : NULL;
}

static void print_account(const leat__letters *letters, const request *asked)
{
    bool shared = false;
    leat__print_line("%s %" PRIu64 " letter%s", asked->agreed ? "Replayed" : "Would replay",
                     asked->waiting, leat__plural(asked->waiting));
    for (size_t i = 1; i <= letters->topic_count; i++) {
        if (!asked->waiting_for[i]) continue;
        leat__print_line("  %" PRIu64 " to %s", asked->waiting_for[i], letters->names[i]);
        shared |= !strstr(letters->names[i], "-leat-repartition-");
    }
    if (asked->replayed) leat__print_line("Replayed before: %" PRIu64, asked->replayed);
    for (const obstacle *each = asked->obstacles;
         each < asked->obstacles + OBSTACLES_MOST && each->count; each++)
        leat__print_line("Cannot replay %" PRIu64 ", such as %" PRId64 ":%" PRId64 ": %s",
                         each->count, each->first.partition, each->first.offset, each->text);
    if (asked->agreed) return;
    if (shared)
        leat__print_line(
            "Other leat applications pass over these records. Any other reader of "
            "the input sees them again, unless it drops those with the header " LEAT_HEADER_REPLAY
            ".");
    leat__print_line("This was a dry run, and nothing has changed. Add --yes to do it.");
}

static leat_error *replay(leat__letters *letters, request *asked)
{
    uint64_t count = 0;
    asked->waiting_for =
        leat__arena_array(&asked->arena, 1 + LEAT__LETTER_TOPICS_MOST, sizeof *asked->waiting_for);
    if (!asked->waiting_for) return leat_error_no_memory();
    leat_error *error = asked->agreed
                            ? leat__letters_replay(letters, &asked->filter, asked->limit,
                                                   count_letter, asked, &count)
                            : leat__letters_scan(letters, &asked->filter, count_letter, asked);
    if (!error) print_account(letters, asked);
    if (!asked->agreed) return error;
    return leat_error_wrap(
        error, "the replay stopped after %" PRIu64 " letters, and can be run again", count);
}

typedef struct filter_texts {
    const char *partition, *since, *until, *limit;
    const char **ids;
} filter_texts;

static leat_error *wrong(const char *flag, const char *text, const char *wanted)
{
    return leat_error_new(LEAT__ERR_USAGE, "%s takes %s, not '%s'", flag, wanted, text);
}

static leat_error *read_filter(const filter_texts *texts, request *asked)
{
    leat__letter_filter *filter = &asked->filter;
    const char *time = "a time such as 2024-05-17T09:30:00Z";
    int64_t limit = 0;
    if (texts->partition && !leat__flags_number(texts->partition, &filter->partition))
        return wrong("--partition", texts->partition, "a number");
    if (texts->since && !leat__flags_time(texts->since, &filter->since_ms))
        return wrong("--since", texts->since, time);
    if (texts->until && (!leat__flags_time(texts->until, &filter->until_ms) || !filter->until_ms))
        return wrong("--until", texts->until, time);
    if (texts->limit && (!leat__flags_number(texts->limit, &limit) || limit == 0))
        return wrong("--limit", texts->limit, "a number from 1 up");
    if (limit) asked->limit = (uint64_t)limit;
    leat__letter_id *ids = leat__arena_array(&asked->arena, filter->id_count + 1, sizeof *ids);
    if (!(filter->ids = ids)) return leat_error_no_memory();
    for (size_t i = 0; i < filter->id_count; i++)
        if (!leat__letter_id_read(leat_text(texts->ids[i]), &ids[i]))
            return wrong("a letter's id", texts->ids[i], "the form PARTITION:OFFSET");
    return NULL;
}

static leat_error *read_request(const char *action, int argc, char **argv, request *asked)
{
    leat__letter_filter *filter = &asked->filter;
    filter_texts texts = {.ids =
                              leat__arena_array(&asked->arena, (size_t)argc + 1, sizeof(char *))};
    if (!texts.ids) return leat_error_no_memory();
    bool replays = strcmp(action, "replay") == 0;
    const leat__flag one[] = {{"APPLICATION", .value = &asked->application},
                              {"ID", .value = texts.ids},
                              {"--json", .given = &asked->as_json},
                              {0}};
    const leat__flag many[] = {{"APPLICATION", .value = &asked->application},
                               {"--id", .value = texts.ids, .count = &filter->id_count},
                               {"--topic", .value = &filter->topic},
                               {"--partition", .value = &texts.partition},
                               {"--step", .value = &filter->step},
                               {"--reason", .value = &filter->reason},
                               {"--key", .value = &filter->key, .may_be_empty = true},
                               {"--since", .value = &texts.since},
                               {"--until", .value = &texts.until},
                               {"--limit", .value = &texts.limit},
                               replays ? (leat__flag){"--yes", .given = &asked->agreed}
                                       : (leat__flag){"--all", .given = &asked->all},
                               replays ? (leat__flag){0}
                                       : (leat__flag){"--json", .given = &asked->as_json},
                               {0}};
    asked->all = asked->in_full = strcmp(action, "show") == 0;
    filter->id_count = asked->in_full;
    leat_error *error = leat__flags_read(asked->in_full ? one : many, argc, argv);
    asked->limit = replays || asked->as_json ? UINT64_MAX : LISTED_BY_DEFAULT;
    return error ? error : read_filter(&texts, asked);
}

static leat_error *run(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology;
    (void)user;
    const char *action = argc ? argv[0] : "";
    bool replays = strcmp(action, "replay") == 0;
    if (!replays && strcmp(action, "list") != 0 && strcmp(action, "show") != 0)
        return leat_error_new(LEAT__ERR_USAGE, "expected list, show or replay, but got '%s'",
                              action);
    request asked = {.filter.partition = -1};
    leat__letters *letters = NULL;
    leat_error *error = read_request(action, argc - 1, argv + 1, &asked);
    if (!error) error = leat__letters_open(settings, asked.application, &letters);
    if (!error) error = replays ? replay(letters, &asked) : list(letters, &asked);
    leat__letters_close(letters);
    leat_buf_free(&asked.table.cells);
    leat__arena_release(&asked.scratch);
    leat__arena_release(&asked.arena);
    return error;
}

const leat_command leat__command_dead_letters = {
    .struct_size = sizeof(leat_command),
    .name = "dead-letters",
    .arguments = "list|show|replay APPLICATION [OPTION]...",
    .help = "Show the records that were set aside, or have them processed again\n\n"
            "  list APPLICATION [FILTER]... [--all] [--json]\n"
            "      Those not yet replayed, or all. As text, the first 100 unless --limit is given\n"
            "  show APPLICATION ID [--json]\n"
            "      One letter, with its headers, key and value\n"
            "  replay APPLICATION [FILTER]... [--yes]\n"
            "      Write each back to where it was read, once; a dry run without --yes\n\n"
            "  --id ID          As PARTITION:OFFSET; may be repeated\n"
            "  --topic TOPIC    Where it was read\n"
            "  --partition N    Of the task that set it aside\n"
            "  --step STEP      The step that rejected it\n"
            "  --reason TEXT    A part of its reason\n"
            "  --key KEY        Its key\n"
            "  --since TIME     When it was set aside, as 2024-05-17T09:30:00Z; also --until\n"
            "  --limit N        At most so many\n\n"
            "It reads the settings bootstrap.servers and kafka.*, and needs no node.",
    .run = run,
};
