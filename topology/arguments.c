/* Checking the names and options that the builder is given, and copying what they point to. */
#include "topology/graph.h"

#include "base/options.h"
#include "base/partitioner.h"
#include <inttypes.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool spelled_well(const char *name, size_t limit)
{
    size_t size = strspn(name, ALPHANUMERIC "._-");
    return size > 0 && size <= limit && name[size] == '\0';
}

leat_error *leat__check_name(const char *name, const char *noun)
{
    const char *fix = "use 1 to 100 letters, digits, '.', '_' and '-', and begin with a letter or "
                      "a digit";
    if (!name) return LEAT__MISTAKE(fix, "the %s has no name", noun);
    if (spelled_well(name, LEAT__MAX_NAME_BYTES) && strchr(ALPHANUMERIC, name[0])) return NULL;
    return LEAT__MISTAKE(fix, "'%.120s' cannot be the name of a %s", name, noun);
}

leat_error *leat__check_topic(const char *topic)
{
    const char *fix = "use 1 to 249 letters, digits, '.', '_' and '-', as Kafka requires";
    if (!topic) return LEAT__MISTAKE(fix, "the topic has no name");
    bool dots = strcmp(topic, ".") == 0 || strcmp(topic, "..") == 0;
    if (spelled_well(topic, LEAT__MAX_TOPIC_BYTES) && !dots) return NULL;
    return LEAT__MISTAKE(fix, "'%.260s' cannot be the name of a topic", topic);
}

leat_error *leat__check_partitions(int64_t partitions)
{
    if (partitions >= 0 && partitions <= LEAT__MAX_PARTITIONS) return NULL;
    return LEAT__MISTAKE("give 1 to 100000, or 0 for the default",
                         "a topic cannot have %" PRId64 " partitions", partitions);
}

leat_error *leat__check_internal_topic(const char *application, const char *infix, const char *name)
{
    size_t size = strlen(application) + strlen(infix) + strlen(name);
    if (size <= LEAT__MAX_TOPIC_BYTES) return NULL;
    return LEAT__MISTAKE("shorten the application's id, or the last part: a source's `name` "
                         "option replaces its topic there",
                         "the name of the topic '%s%s%s' is too long: it has %zu characters, and "
                         "Kafka takes %d",
                         application, infix, name, size, LEAT__MAX_TOPIC_BYTES);
}

static bool built_in_serde(const leat_serde *serde)
{
    return serde == leat_serde_bytes() || serde == leat_serde_string() ||
           serde == leat_serde_int32() || serde == leat_serde_int64() ||
           serde == leat_serde_double() || serde == leat_serde_json();
}

leat_error *leat__copy_serde(leat_arena *arena, const leat_serde **serde)
{
    if (!*serde || built_in_serde(*serde)) return NULL;
    leat_serde *copy = leat__arena_array(arena, 1, sizeof *copy);
    if (!copy) return leat_error_no_memory();
    leat_error *error = LEAT__OPTIONS_READ(leat_serde, copy, *serde);
    if (error || (error = leat__check_name(copy->name, "serde"))) return error;
    copy->struct_size = sizeof *copy;
    if (!(copy->name = leat__arena_string(arena, copy->name))) return leat_error_no_memory();
    *serde = copy;
    return NULL;
}

leat_error *leat__copy_partitioner(leat_arena *arena, const leat_partitioner **partitioner)
{
    if (!*partitioner) return NULL;
    leat_partitioner *copy = leat__arena_array(arena, 1, sizeof *copy);
    if (!copy) return leat_error_no_memory();
    leat_error *error = LEAT__OPTIONS_READ(leat_partitioner, copy, *partitioner);
    if (error || (error = leat__check_name(copy->name, "partitioner"))) return error;

    const leat_partitioner *built_in = leat__partitioner_named(copy->name);
    if (built_in && built_in->partition != copy->partition)
        return LEAT__MISTAKE("give yours another name, since clients hash keys by that name",
                             "'%s' is the name of a built-in partitioner", copy->name);
    copy->struct_size = sizeof *copy;
    if (!(copy->name = leat__arena_string(arena, copy->name))) return leat_error_no_memory();
    *partitioner = built_in ? built_in : copy;
    return NULL;
}

leat_error *leat__copy_list(leat_arena *arena, const char *first, const char *const **list,
                            size_t *count)
{
    *count = 0;
    if (!first && !*list) return NULL;
    size_t given = 0;
    while (*list && (*list)[given])
        if (++given > LEAT__MAX_LIST_ITEMS)
            return LEAT__MISTAKE("shorten it, and end it with NULL, as LEAT_LIST() does",
                                 "a list has more than %d items", LEAT__MAX_LIST_ITEMS);

    const char **copy = leat__arena_array(arena, given + 2, sizeof(const char *));
    if (!copy) return leat_error_no_memory();
    if (first) copy[(*count)++] = leat__arena_string(arena, first);
    for (size_t i = 0; i < given; i++)
        copy[(*count)++] = leat__arena_string(arena, (*list)[i]);
    *list = copy;
    return arena->failed ? leat_error_no_memory() : NULL;
}
