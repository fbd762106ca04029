/* Reads FileMetaData. The numbers are the field ids of the specification's parquet.thrift. Lists
 * are checked against the bytes that are left, so memory stays in proportion to the footer. */
#include "lake/parquet/footer.h"

#include "lake/parquet/thrift.h"

/* The least that each struct's required fields take. */
enum {
    ELEMENT_BYTES = 3,
    GROUP_BYTES = 7,
    CHUNK_BYTES = 8
};

static leat__pq_meaning converted_meaning(int32_t type)
{
    switch (type) {
    case 0: /* UTF8 */
    case 4: /* ENUM */
    case 19: /* JSON */ return PQ_STRING;
    case 1:
    case 2: /* MAP_KEY_VALUE, which old writers put in the place of MAP */ return PQ_MAP;
    case 3: return PQ_LIST;
    case 5: return PQ_DECIMAL;
    case 6: return PQ_DATE;
    case 9: return PQ_MILLIS;
    case 10: return PQ_MICROS;
    case 13:
    case 14: return PQ_UNSIGNED;
    case 21: /* INTERVAL */ return PQ_FOREIGN;
    default: return PQ_BARE;
    }
}

static leat__pq_meaning read_unit(leat__thrift_field field)
{
    leat__pq_meaning meaning = PQ_FOREIGN;
    for (; leat__thrift_next(&field); leat__thrift_skip(&field))
        if (field.id >= 1 && field.id <= 3) meaning = (leat__pq_meaning)(PQ_MILLIS + field.id - 1);
    return meaning;
}

static void read_logical_type(leat__thrift_field choice, leat__pq_element *element)
{
    enum {
        DECIMAL = 5,
        TIMESTAMP = 8,
        INTEGER = 10,
        UNKNOWN = 11,
        MEMBERS = 16
    };
    static const leat__pq_meaning meanings[MEMBERS] = {
        [1] = PQ_STRING,        [2] = PQ_MAP,  [3] = PQ_LIST,    [4] = PQ_STRING,
        [DECIMAL] = PQ_DECIMAL, [6] = PQ_DATE, [12] = PQ_STRING, [15] = PQ_FOREIGN};
    while (leat__thrift_next(&choice)) {
        int32_t bits = 0;
        bool is_signed = true;
        if (choice.id >= 0 && choice.id < MEMBERS) element->meaning = meanings[choice.id];
        element->holds_only_nulls = choice.id == UNKNOWN;
        for (leat__thrift_field field = leat__thrift_struct(&choice); leat__thrift_next(&field);) {
            if (choice.id == DECIMAL && field.id == 1)
                element->scale = leat__thrift_i32(&field);
            else if (choice.id == DECIMAL && field.id == 2)
                element->precision = leat__thrift_i32(&field);
            else if (choice.id == TIMESTAMP && field.id == 2)
                element->meaning = read_unit(leat__thrift_struct(&field));
            else if (choice.id == INTEGER && field.id == 1)
                bits = leat__thrift_i32(&field);
            else if (choice.id == INTEGER && field.id == 2)
                is_signed = leat__thrift_bool(&field);
            else
                leat__thrift_skip(&field);
        }
        if (!is_signed && bits >= 32) element->meaning = PQ_UNSIGNED;
    }
}

static const char *copy_name(leat_arena *arena, leat_bytes name)
{
    char *copy = leat__arena_bytes(arena, name.size + 1);
    if (!copy) return NULL;
    memcpy(copy, name.data, name.size);
    copy[name.size] = '\0';
    return copy;
}

static void read_element(leat__thrift_in *in, leat_arena *arena, leat__pq_element *element)
{
    element->type = -1;
    for (leat__thrift_field field = {.in = in}; leat__thrift_next(&field);) {
        switch (field.id) {
        case 1: element->type = leat__thrift_i32(&field); break;
        case 2: element->length = leat__thrift_i32(&field); break;
        case 3: element->repetition = leat__thrift_i32(&field); break;
        case 4: element->name = copy_name(arena, leat__thrift_binary(&field)); break;
        case 5: element->child_count = leat__thrift_i32(&field); break;
        case 6: element->meaning = converted_meaning(leat__thrift_i32(&field)); break;
        case 7: element->scale = leat__thrift_i32(&field); break;
        case 8: element->precision = leat__thrift_i32(&field); break;
        case 9: element->id = leat__thrift_i32(&field); break;
        case 10: read_logical_type(leat__thrift_struct(&field), element); break;
        default: leat__thrift_skip(&field);
        }
    }
    if (element->child_count) element->type = -1;
    if (!element->name || element->child_count < 0 || element->type < -1 ||
        element->type > PQ_FIXED || element->repetition < 0 || element->repetition > PQ_REPEATED)
        in->failed = true;
}

static void read_statistics(leat__thrift_field field, leat__pq_statistics *statistics)
{
    while (leat__thrift_next(&field)) {
        switch (field.id) {
        case 3:
            statistics->nulls = leat__thrift_size(&field);
            statistics->present = true;
            break;
        case 5: statistics->max = leat__thrift_binary(&field); break;
        case 6: statistics->min = leat__thrift_binary(&field); break;
        case 7: statistics->max_cut = !leat__thrift_bool(&field); break;
        case 8: statistics->min_cut = !leat__thrift_bool(&field); break;
        default: leat__thrift_skip(&field);
        }
    }
}

static void read_chunk_metadata(leat__thrift_field field, leat__pq_chunk *chunk)
{
    uint64_t dictionary_offset = 0;
    while (leat__thrift_next(&field)) {
        switch (field.id) {
        case 1: chunk->type = leat__thrift_i32(&field); break;
        case 4: chunk->codec = leat__thrift_i32(&field); break;
        case 5: chunk->entries = leat__thrift_size(&field); break;
        case 6: chunk->uncompressed_size = leat__thrift_size(&field); break;
        case 7: chunk->size = leat__thrift_size(&field); break;
        case 9: chunk->offset = leat__thrift_size(&field); break;
        case 11: dictionary_offset = leat__thrift_size(&field); break;
        case 12: read_statistics(leat__thrift_struct(&field), &chunk->statistics); break;
        default: leat__thrift_skip(&field);
        }
    }
    if (dictionary_offset && dictionary_offset < chunk->offset) chunk->offset = dictionary_offset;
}

static void read_chunk(leat__thrift_in *in, leat__pq_chunk *chunk)
{
    chunk->type = -1;
    for (leat__thrift_field field = {.in = in}; leat__thrift_next(&field);) {
        if (field.id == 3)
            read_chunk_metadata(leat__thrift_struct(&field), chunk);
        else
            leat__thrift_skip(&field);
    }
}

/** Room for the items of a list. */
static void *start_list(const leat__thrift_field *field, size_t least_bytes, leat_arena *arena,
                        size_t item_size, size_t *count)
{
    *count = leat__thrift_structs(field, least_bytes);
    void *items = leat__arena_array(arena, *count, item_size);
    if (!items) *count = 0;
    return items;
}

static void read_group(leat__thrift_in *in, leat_arena *arena, leat__pq_group *group)
{
    for (leat__thrift_field field = {.in = in}; leat__thrift_next(&field);) {
        if (field.id == 1) {
            group->chunks =
                start_list(&field, CHUNK_BYTES, arena, sizeof *group->chunks, &group->chunk_count);
            for (size_t i = 0; i < group->chunk_count; i++)
                read_chunk(in, &group->chunks[i]);
        } else if (field.id == 3) {
            group->rows = leat__thrift_size(&field);
        } else {
            leat__thrift_skip(&field);
        }
    }
}

bool leat__pq_footer_parse(leat_bytes bytes, leat_arena *arena, leat__pq_footer *out)
{
    leat__thrift_in in = {.wire = leat__binary_of(bytes)};
    leat__pq_footer footer = {0};
    for (leat__thrift_field field = {.in = &in}; leat__thrift_next(&field);) {
        if (field.id == 2) {
            footer.elements = start_list(&field, ELEMENT_BYTES, arena, sizeof *footer.elements,
                                         &footer.element_count);
            for (size_t i = 0; i < footer.element_count; i++)
                read_element(&in, arena, &footer.elements[i]);
        } else if (field.id == 3) {
            footer.rows = leat__thrift_size(&field);
        } else if (field.id == 4) {
            footer.groups =
                start_list(&field, GROUP_BYTES, arena, sizeof *footer.groups, &footer.group_count);
            for (size_t i = 0; i < footer.group_count; i++)
                read_group(&in, arena, &footer.groups[i]);
        } else {
            leat__thrift_skip(&field);
        }
    }
    if (in.failed || arena->failed || !footer.element_count) return false;

    uint64_t left = footer.rows;
    for (size_t i = 0; i < footer.group_count; i++) {
        if (footer.groups[i].rows > left) return false;
        left -= footer.groups[i].rows;
    }
    if (!left) *out = footer;
    return !left;
}
