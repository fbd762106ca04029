/* What the operators' commands need of Kafka. Those that go through a node's HTTP server, or work
 * on object storage, need nothing. */
#include "runtime/needs.h"

#include "runtime/letters.h"
#include "runtime/offline.h"

enum {
    KINDS = LEAT__TOPIC_GLOBAL + 1,
    READ = LEAT__READ,
    LOOK = LEAT__DESCRIBE,
    WRITE = LEAT__WRITE | LEAT__DESCRIBE_CONFIGS,
    DELETE = LEAT__DELETE,
    REMAKE = LEAT__CREATE | READ | WRITE | DELETE
};

typedef struct command_needs {
    const char *commands;
    const char *note;
    uint32_t topics[KINDS]; /* By kind. */
    uint32_t others;        /* On each topic that has none there. */
    uint32_t events, group, ids;
    /* A topic of the command's own, named by what follows the application's id. It is to be made
     * beforehand if it has settings. */
    leat__needed_topic own;
    uint32_t own_rights;
    const char *scratch; /* Likewise the id of an application that it makes and removes. */
} command_needs;

static const char *const compacted[] = {"cleanup.policy=compact", NULL};

static const command_needs table[] = {
    {"diff", .topics = {[LEAT__TOPIC_PLAN] = READ}, .others = LOOK, .group = LOOK},
    {"leat dead-letters", "To list and show, the rights other than Write are enough.",
     .topics = {[LEAT__TOPIC_SOURCE] = WRITE,
                [LEAT__TOPIC_REPARTITION] = WRITE,
                [LEAT__TOPIC_CHANGELOG] = LOOK,
                [LEAT__TOPIC_DEAD_LETTERS] = READ},
     .group = LOOK, .ids = LEAT__WRITE, .own = {LEAT__REPLAYS_SUFFIX, "replays", 1, compacted},
     .own_rights = READ | WRITE},
    {"leat reset", "It deletes the topics that it may, so they must then be made again.",
     .topics = {[LEAT__TOPIC_SOURCE] = READ,
                [LEAT__TOPIC_REPARTITION] = DELETE | LEAT__DESCRIBE_CONFIGS,
                [LEAT__TOPIC_CHANGELOG] = DELETE | LEAT__DESCRIBE_CONFIGS,
                [LEAT__TOPIC_PLAN] = READ | DELETE,
                [LEAT__TOPIC_STATUS] = DELETE},
     .group = READ, .ids = LEAT__WRITE},
    {"leat lake replicate --follow", .events = READ},
    {"import, export, clone",
     .note =
         "They need the nodes' rights. Add Read on the topics and the group that they take from or "
         "hand over to, and Read, Write and DescribeConfigs on an export's topics."},
    {"rescale", "It needs the nodes' rights too.",
     .topics = {[LEAT__TOPIC_REPARTITION] = REMAKE, [LEAT__TOPIC_CHANGELOG] = REMAKE},
     .own = {.name = LEAT__RESCALE_SUFFIX}, .own_rights = REMAKE},
    {"backfill", "It needs the nodes' rights too.", .scratch = "-leat-backfill"},
};

static void add_acl(leat__party *party, const char *resource, const char *name, uint32_t rights)
{
    bool prefixed = strcmp(resource, LEAT__ID_RESOURCE) == 0;
    if (rights) party->acls[party->acl_count++] = (leat__acl){resource, name, rights, prefixed};
}

/* Its transactional ids have the nodes' prefix. */
static void add_scratch(leat__party *party, const char *id)
{
    party->acls[party->acl_count++] = (leat__acl){LEAT__TOPIC_RESOURCE, id, REMAKE, true};
    add_acl(party, LEAT__GROUP_RESOURCE, id, READ);
}

static void add_own_topic(leat__party *party, const command_needs *row, const char *application,
                          leat_arena *arena)
{
    if (!row->own.name || !(party->topics = leat__arena_array(arena, 1, sizeof *party->topics)))
        return;
    *party->topics = row->own;
    party->topics->name = leat_arena_printf(arena, "%s%s", application, row->own.name).data;
    party->topic_count = row->own.settings ? 1 : 0;
    add_acl(party, LEAT__TOPIC_RESOURCE, party->topics->name, row->own_rights);
}

void leat__needs_add_operators(leat__needs *needs, const leat__layout *layout, const char *events,
                               leat_arena *arena)
{
    size_t count = sizeof table / sizeof *table;
    needs->operators = leat__arena_array(arena, count, sizeof *needs->operators);
    for (const command_needs *row = table; needs->operators && row < table + count; row++) {
        leat__party party = {.commands = row->commands, .note = row->note};
        party.acls = leat__arena_array(arena, layout->topic_count + 5, sizeof *party.acls);
        if (!party.acls) return;
        for (size_t i = 0; i < layout->topic_count; i++) {
            const leat__topic *topic = &layout->topics[i];
            uint32_t rights = row->topics[topic->kind] ? row->topics[topic->kind] : row->others;
            if (events && strcmp(topic->name, events) == 0) rights |= row->events;
            add_acl(&party, LEAT__TOPIC_RESOURCE, topic->name, rights);
        }
        add_own_topic(&party, row, needs->application, arena);
        if (row->scratch)
            add_scratch(&party,
                        leat_arena_printf(arena, "%s%s", needs->application, row->scratch).data);
        add_acl(&party, LEAT__GROUP_RESOURCE, needs->application, row->group);
        add_acl(&party, LEAT__ID_RESOURCE, needs->id_prefix, row->ids);
        if (party.acl_count || party.note) needs->operators[needs->operator_count++] = party;
    }
}
