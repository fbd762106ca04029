/* The subcommands `plan` and `check`. */
#include "cli/app.h"
#include "cli/flags.h"
#include <leat/json.h>
#include <stdlib.h>

static leat_error *run_plan(leat_topology *topology, const leat_settings *settings, int argc,
                            char **argv, void *user)
{
    (void)user;
    const char **partitions = calloc((size_t)argc + 1, sizeof *partitions), *principal = NULL;
    if (!partitions) return leat_error_no_memory();
    bool json = false, commands = false;
    const leat__flag flags[] = {{"--partitions", .value = partitions, .count = &(size_t){0}},
                                {"--principal", .value = &principal},
                                {"--json", .given = &json},
                                {"--commands", .given = &commands},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && json && commands)
        error = leat_error_new(LEAT__ERR_USAGE, "give either --json or --commands");
    leat_kafka_plan_format format = json ? LEAT_KAFKA_PLAN_JSON : LEAT_KAFKA_PLAN_TEXT;
    if (commands) format = LEAT_KAFKA_PLAN_COMMANDS;
    leat_buf plan = {0};
    if (!error)
        error = leat_kafka_plan(
            topology, settings,
            LEAT_KAFKA_PLAN(.format = format, .partitions = partitions, .principal = principal),
            &plan);
    if (!error) (void)fputs(plan.data, stdout);
    leat_buf_free(&plan);
    free(partitions);
    return error;
}

typedef struct report {
    bool all, json;
    size_t passed;
} report;

static void print_finding(const leat_kafka_finding *finding, void *user)
{
    static const char *const verdicts[] = {"ok", "note", "missing", "wrong"};
    report *self = user;
    self->passed += finding->verdict == LEAT_KAFKA_OK;
    if (finding->verdict == LEAT_KAFKA_OK && !self->all) return;
    if (!self->json) {
        printf("%-8s %s\n", verdicts[finding->verdict], finding->text);
        return;
    }
    leat_buf line = {0};
    leat_json_begin_object(&line, NULL);
    leat_json_put_string(&line, "verdict", leat_text(verdicts[finding->verdict]));
    leat_json_put_string(&line, "resource", leat_text(finding->resource));
    leat_json_put_string(&line, "name", leat_text(finding->name));
    leat_json_put_string(&line, "operation", leat_text(finding->operation));
    leat_json_put_string(&line, "text", leat_text(finding->text));
    leat_json_end_object(&line);
    printf("%.*s\n", LEAT_FORMAT(leat_buf_bytes(&line)));
    leat_buf_free(&line);
}

static leat_error *run_check(leat_topology *topology, const leat_settings *settings, int argc,
                             char **argv, void *user)
{
    (void)user;
    report self = {0};
    const leat__flag flags[] = {
        {"--all", .given = &self.all}, {"--json", .given = &self.json}, {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error)
        error = leat_kafka_check(topology, settings,
                                 LEAT_KAFKA_CHECK(.visit = print_finding, .user = &self));
    if (!error && !self.json) printf("Nothing is missing: %zu checks passed.\n", self.passed);
    return error;
}

const leat_command leat__app_plan = {
    .struct_size = sizeof(leat_command),
    .name = "plan",
    .arguments = "[--partitions [TOPIC=]N]... [--principal TYPE:NAME] [--json | --commands]",
    .help = "List the topics and ACLs that the application needs, with no broker\n\n"
            "  --partitions  Of one input, or of all that are not named\n"
            "  --principal   The nodes' Kafka user; by default User: and kafka.sasl.username\n"
            "  --json        As one JSON document\n"
            "  --commands    As a shell script of kafka-topics and kafka-acls commands\n\n"
            "Give it the nodes' settings. With topics.trimmed.by=retention it asks for no right\n"
            "to delete.",
    .run = run_plan,
};

const leat_command leat__app_check = {
    .struct_size = sizeof(leat_command),
    .name = "check",
    .arguments = "[--all] [--json]",
    .help = "Try those topics and ACLs on Kafka, and name each that is missing\n\n"
            "  --all   Also print what is in order\n"
            "  --json  A line of JSON for each finding\n\n"
            "Give it the nodes' settings. It changes nothing, so the application may be running.\n"
            "The exit status is 1 if anything is missing or wrong.",
    .run = run_check,
};
