#include "nexmark.h"
#include <stdio.h>
#include <stdlib.h>

#define PARTITIONS 8
#define MAX_EVENTS 1000000000000

static leat_error *send_all(leat_producer *producer, const nexmark_plan *plan, const char *topic)
{
    leat_error *error = NULL;
    leat_buf buf = {0};
    for (int64_t at = 0; !error && at < plan->events + NEXMARK_CLOSING_EVENTS; at++) {
        nexmark_event event = nexmark_event_at(plan, at);
        if (strcmp(nexmark_topic(event.kind), topic) != 0) continue;
        leat_record record = nexmark_record(&event, &buf);
        error = record.value.data ? leat_producer_send(producer, &record) : leat_error_no_memory();
    }
    leat_buf_free(&buf);
    return error ? error : leat_producer_flush(producer);
}

static bool is_topic(const char *name)
{
    for (nexmark_kind kind = NEXMARK_PERSON; kind <= NEXMARK_BID; kind++)
        if (strcmp(name, nexmark_topic(kind)) == 0) return true;
    return false;
}

static leat_error *load(leat_topology *topology, const leat_settings *settings, int argc,
                        char **argv, void *user)
{
    (void)topology;
    (void)user;
    char *rest = NULL;
    nexmark_plan plan = {argc == 2 ? strtoll(argv[1], &rest, 10) : 0, NEXMARK_PER_SECOND};
    if (plan.events < 1 || plan.events > MAX_EVENTS || *rest || !is_topic(argv[0]))
        return leat_error_new(LEAT_ERR_SETTING,
                              "load takes persons, auctions or bids, and then a number of events "
                              "from 1 to 10^12");
    leat_producer *producer = NULL;
    leat_error *error = leat_producer_open(
        settings, argv[0],
        LEAT_PRODUCER(.partitions = PARTITIONS, .topic_config = LEAT_LIST("retention.ms=-1")),
        &producer);
    if (!error) error = send_all(producer, &plan, argv[0]);
    leat_producer_close(producer);
    return error;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "load") == 0) {
        const leat_command *commands[] = {
            LEAT_COMMAND(.name = "load", .arguments = "TOPIC EVENTS", .run = load,
                         .help = "Writes the persons, auctions or bids among so many events"),
            NULL};
        return leat_main(nexmark_topology("q1"), argc, argv, LEAT_MAIN(.commands = commands));
    }
    leat_topology *topology = argc > 1 ? nexmark_topology(argv[1]) : NULL;
    if (!topology) {
        bool asked = argc == 2 && strcmp(argv[1], "--help") == 0;
        (void)fputs("usage: nexmark q1|q2|q3|q5|q7|q8 run|describe|help ...\n"
                    "       nexmark load persons|auctions|bids EVENTS\n",
                    asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    argv[1] = argv[0];
    return leat_main(topology, argc - 1, argv + 1, NULL);
}
