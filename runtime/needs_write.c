/* The three forms of a plan. Names of topics and of the application are safe anywhere; a principal,
 * an address or a sink's setting may be any text. */
#include "runtime/needs.h"

#include "base/buf.h"
#include <inttypes.h>
#include <leat/json.h>

#define JSON_FORMAT 1

static void put_visibly(leat_buf *out, const char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            leat_buf_printf(out, "\\x%02x", (unsigned)*text);
        else
            leat__buf_put(out, *text);
    }
}

static void tell_topics(const leat__party *party, leat_buf *out)
{
    for (size_t i = 0; i < party->topic_count; i++) {
        const leat__needed_topic *topic = &party->topics[i];
        leat_buf_printf(out, "  %s (%s)", topic->name, topic->role);
        if (topic->partitions)
            leat_buf_printf(out, ": %" PRId32 " partition%s", topic->partitions,
                            topic->partitions == 1 ? "" : "s");
        else if (topic->settings)
            leat_buf_printf(out, ": as many partitions as the inputs");
        leat_buf_printf(out, topic->settings ? "\n" : ", which must exist\n");
        for (const char *const *setting = topic->settings; setting && *setting; setting++) {
            leat_buf_printf(out, "      ");
            put_visibly(out, *setting);
            leat_buf_printf(out, "\n");
        }
    }
}

static void tell_acls(const leat__party *party, leat_buf *out)
{
    size_t width = 0;
    for (size_t i = 0; i < party->acl_count; i++)
        if (strlen(party->acls[i].name) > width) width = strlen(party->acls[i].name);
    for (const leat__acl *acl = party->acls; acl < party->acls + party->acl_count; acl++) {
        leat_buf_printf(out, "  %-17s %s%-*s", acl->resource, acl->name,
                        (int)(width - strlen(acl->name)) + 3, acl->prefixed ? "*" : "");
        for (uint32_t rights = acl->rights; rights;) {
            const char *name = leat__right_take(&rights);
            leat_buf_printf(out, "%s%s", name, rights ? ", " : "\n");
        }
    }
}

void leat__needs_write_text(const leat__needs *needs, leat_buf *out)
{
    leat_buf_printf(out, "Topics of '%s'", needs->application);
    if (needs->replicas > 0) leat_buf_printf(out, ", with %" PRId64 " replicas", needs->replicas);
    leat_buf_printf(out, "\n");
    tell_topics(&needs->nodes, out);
    if (needs->has_open_counts)
        leat_buf_printf(out, "\n  Give --partitions N or --partitions TOPIC=N for the numbers.\n");
    leat_buf_printf(out, "\nGroup: %s\nTransactional ids begin with: %s\n\nACLs of the nodes",
                    needs->application, needs->id_prefix);
    if (needs->principal) {
        leat_buf_printf(out, ", for ");
        put_visibly(out, needs->principal);
    }
    leat_buf_printf(out, " (* marks a prefix)\n");
    tell_acls(&needs->nodes, out);
    leat_buf_printf(
        out, "\n  %s\n",
        needs->by_retention
            ? "The nodes delete nothing. Kafka does, by the retention.ms above, so a task must\n"
              "  never be stopped or behind for more than half of that."
            : "Delete is for trimming those topics. Where it cannot be had, plan and run with\n"
              "  --set topics.trimmed.by=retention.");
    for (size_t i = 0; i < needs->operator_count; i++) {
        const leat__party *party = &needs->operators[i];
        leat_buf_printf(out, "\nOnly for operators: %s\n", party->commands);
        tell_topics(party, out);
        tell_acls(party, out);
        if (party->note) leat_buf_printf(out, "  %s\n", party->note);
    }
}

static void put_count(leat_buf *out, const char *name, int64_t count)
{
    if (count > 0)
        leat_json_put_int64(out, name, count);
    else
        leat_json_put_null(out, name);
}

static void put_topic(const leat__needed_topic *topic, leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat_json_put_string(out, "name", leat_text(topic->name));
    leat_json_put_string(out, "role", leat_text(topic->role));
    leat_json_put_bool(out, "create", topic->settings != NULL);
    put_count(out, "partitions", topic->partitions);
    leat_json_begin_object(out, "settings");
    for (const char *const *setting = topic->settings; setting && *setting; setting++) {
        size_t size = strcspn(*setting, "=");
        leat_json_put_name(out, (leat_bytes){*setting, size});
        leat_json_put_string(out, NULL, leat_text(*setting + size + ((*setting)[size] != '\0')));
    }
    leat_json_end_object(out);
    leat_json_end_object(out);
}

static void put_party(const leat__party *party, leat_buf *out)
{
    leat_json_begin_array(out, "topics");
    for (size_t i = 0; i < party->topic_count; i++)
        put_topic(&party->topics[i], out);
    leat_json_end_array(out);
    leat_json_begin_array(out, "acls");
    for (const leat__acl *acl = party->acls; acl < party->acls + party->acl_count; acl++) {
        for (uint32_t rights = acl->rights; rights;) {
            leat_json_begin_object(out, NULL);
            leat_json_put_string(out, "resource", leat_text(acl->resource));
            leat_json_put_string(out, "name", leat_text(acl->name));
            leat_json_put_string(out, "pattern", leat_text(acl->prefixed ? "prefixed" : "literal"));
            leat_json_put_string(out, "operation", leat_text(leat__right_take(&rights)));
            leat_json_end_object(out);
        }
    }
    leat_json_end_array(out);
}

void leat__needs_write_json(const leat__needs *needs, leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat_json_put_int64(out, "format", JSON_FORMAT);
    leat_json_put_string(out, "application", leat_text(needs->application));
    leat_json_put_string(out, "group", leat_text(needs->application));
    leat_json_put_string(out, "transactional_id_prefix", leat_text(needs->id_prefix));
    leat_json_put_string(out, "principal", leat_text(needs->principal));
    put_count(out, "replication_factor", needs->replicas);
    leat_json_put_string(out, "trimmed_by", leat_text(needs->by_retention ? "retention" : "leat"));
    put_party(&needs->nodes, out);
    leat_json_begin_array(out, "operators");
    for (size_t i = 0; i < needs->operator_count; i++) {
        leat_json_begin_object(out, NULL);
        leat_json_put_string(out, "commands", leat_text(needs->operators[i].commands));
        leat_json_put_string(out, "note", leat_text(needs->operators[i].note));
        put_party(&needs->operators[i], out);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat_json_end_object(out);
    leat_buf_printf(out, "\n");
}

static void put_word(leat_buf *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-=:,";
    if (*text && !text[strspn(text, plain)]) {
        leat_buf_append(out, leat_text(text));
        return;
    }
    leat__buf_put(out, '\'');
    for (; *text; text++)
        leat_buf_append(out, *text == '\'' ? LEAT_LITERAL("'\\''") : (leat_bytes){text, 1});
    leat__buf_put(out, '\'');
}

static void put_default(leat_buf *out, const char *variable, const char *value)
{
    leat_buf_printf(out, "[ -n \"${%s:-}\" ] || %s=", variable, variable);
    put_word(out, value);
    leat_buf_printf(out, "\n");
}

/* Names follow a '=', since one may begin with '-'. */
static void order_party(const leat__needs *needs, const leat__party *party, const char *principal,
                        leat_buf *out)
{
    for (size_t i = 0; i < party->topic_count; i++) {
        const leat__needed_topic *topic = &party->topics[i];
        if (!topic->settings) {
            leat_buf_printf(out, "# %s (%s) must exist.\n", topic->name, topic->role);
            continue;
        }
        leat_buf_printf(out, "topics --create --if-not-exists --topic=%s --partitions ",
                        topic->name);
        if (topic->partitions)
            leat_buf_printf(out, "%" PRId32, topic->partitions);
        else
            leat_buf_printf(out, "\"$PARTITIONS\"");
        if (needs->replicas > 0)
            leat_buf_printf(out, " --replication-factor %" PRId64, needs->replicas);
        for (const char *const *setting = topic->settings; *setting; setting++) {
            leat_buf_printf(out, " \\\n    --config ");
            put_word(out, *setting);
        }
        leat_buf_printf(out, "\n");
    }
    for (const leat__acl *acl = party->acls; acl < party->acls + party->acl_count; acl++) {
        leat_buf_printf(out, "acls --add --allow-principal \"$%s\" --%s=%s", principal,
                        acl->resource, acl->name);
        if (acl->prefixed) leat_buf_printf(out, " --resource-pattern-type prefixed");
        for (uint32_t rights = acl->rights; rights;)
            leat_buf_printf(out, " --operation %s", leat__right_take(&rights));
        leat_buf_printf(out, "\n");
    }
}

void leat__needs_write_commands(const leat__needs *needs, leat_buf *out)
{
    leat_buf_printf(out,
                    "#!/bin/sh\n"
                    "# Makes the topics and ACLs of '%s'. It is safe to repeat, and changes no\n"
                    "# topic that exists. COMMAND_CONFIG names the administrator's properties.\n"
                    "# OPERATOR, if set, is the principal that gets the operators' rights.\n"
                    "set -eu\n",
                    needs->application);
    put_default(out, "BOOTSTRAP", needs->bootstrap);
    if (needs->principal)
        put_default(out, "PRINCIPAL", needs->principal);
    else
        leat_buf_printf(out, ": \"${PRINCIPAL:?set it to the user of the nodes, as User:NAME}\"\n");
    if (needs->has_open_counts)
        leat_buf_printf(out, ": \"${PARTITIONS:?set it to the partitions of the inputs}\"\n");
    leat_buf_printf(out, "%s",
                    "connect() {\n"
                    "    \"$@\" --bootstrap-server \"$BOOTSTRAP\" "
                    "${COMMAND_CONFIG:+--command-config \"$COMMAND_CONFIG\"}\n"
                    "}\n"
                    "topics() { connect \"${KAFKA_TOPICS:-kafka-topics.sh}\" \"$@\"; }\n"
                    "acls() { connect \"${KAFKA_ACLS:-kafka-acls.sh}\" \"$@\"; }\n\n");
    order_party(needs, &needs->nodes, "PRINCIPAL", out);
    leat_buf_printf(out, "\n[ -n \"${OPERATOR:-}\" ] || exit 0\n");
    for (size_t i = 0; i < needs->operator_count; i++) {
        const leat__party *party = &needs->operators[i];
        leat_buf_printf(out, "\n# %s\n", party->commands);
        if (party->note) leat_buf_printf(out, "# %s\n", party->note);
        order_party(needs, party, "OPERATOR", out);
    }
}
