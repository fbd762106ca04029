#include "queryserver/demands.h"

#define DEFAULT_STALENESS_MS 30000

bool leat__whole_number(leat_bytes text, int64_t *number)
{
    const char *digits = text.data;
    int64_t value = 0;
    if (!digits || text.size == 0 || text.size > 18) return false;
    for (size_t i = 0; i < text.size; i++) {
        if (digits[i] < '0' || digits[i] > '9') return false;
        value = value * 10 + (digits[i] - '0');
    }
    *number = value;
    return true;
}

/* Takes what lies before the next ':' off the front of `rest`. */
static leat_bytes next_field(leat_bytes *rest)
{
    const char *start = rest->data, *colon = memchr(start, ':', rest->size);
    size_t size = colon ? (size_t)(colon - start) : rest->size, taken = colon ? size + 1 : size;
    *rest = (leat_bytes){start + taken, rest->size - taken};
    return (leat_bytes){start, size};
}

/* Says what is wrong, or NULL. */
static const char *read_position(const leat__layout *layout, const leat__subtopology *subtopology,
                                 leat_bytes text, leat__demands *demands)
{
    leat_bytes topic = next_field(&text);
    int64_t partition;
    if (!leat__whole_number(next_field(&text), &partition) ||
        !leat__whole_number(text, &demands->offset))
        return "min_position must be topic:partition:offset";
    for (size_t i = 0; i < subtopology->input_count; i++) {
        const leat__topic *input = &layout->topics[subtopology->inputs[i]];
        if (!leat_bytes_equal(topic, leat_text(input->name)) || partition >= input->partitions)
            continue;
        demands->topic = input->name;
        demands->partition = (int32_t)partition;
        return NULL;
    }
    return "min_position names a partition that this store's tasks do not read directly";
}

bool leat__demands_read(leat__exchange *exchange, const leat__subtopology *subtopology,
                        leat__demands *demands)
{
    leat_bytes role = leat__exchange_parameter(exchange, "role");
    leat_bytes staleness = leat__exchange_parameter(exchange, "max_staleness_ms");
    leat_bytes position = leat__exchange_parameter(exchange, "min_position");
    *demands =
        (leat__demands){.active_only = role.data != NULL, .max_staleness_ms = DEFAULT_STALENESS_MS};
    const char *mistake = NULL;
    if (role.data && !leat_bytes_equal(role, LEAT_LITERAL("active")))
        mistake = "role can only be 'active'";
    else if (staleness.data && !leat__whole_number(staleness, &demands->max_staleness_ms))
        mistake = "max_staleness_ms must be a whole number of milliseconds";
    else if (position.data)
        mistake = read_position(exchange->node->layout, subtopology, position, demands);
    if (mistake) leat__exchange_problem(exchange, 400, "Bad parameter", "%s", mistake);
    return !mistake;
}

bool leat__demands_met(const leat__demands *demands, leat__standing standing,
                       const leat__progress *progress, int32_t partition)
{
    if (demands->active_only && standing.role != LEAT__ACTIVE) return false;
    if (standing.staleness_ms < 0 || standing.staleness_ms > demands->max_staleness_ms)
        return false;
    if (!demands->topic || demands->partition != partition) return true;
    const leat__input_progress *input = leat__progress_input(progress, demands->topic);
    return input && input->next.offset > demands->offset;
}
