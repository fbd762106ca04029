/** A topology as it is built from a case's steps, and how a step reads its fields. */
#ifndef LEAT_CONFORMANCE_STEPS_H
#define LEAT_CONFORMANCE_STEPS_H

#include "conformance.h"

typedef enum shape {
    STREAM = 1,
    TABLE = 2,
    GROUPED_STREAM = 4,
    GROUPED_TABLE = 8,
    GLOBAL = 16
} shape;

typedef struct step {
    leat_json fields;
    const char *id;
    const char *name;
    shape shape;
    leat_stream *stream;
    leat_table *table;
    leat_global *global;
    leat_mapper *const *group;
    const leat_window *window;
    bool stored; /* Its rows are in the store of its name. */
    bool counts;
} step;

typedef struct builder {
    leat_topology *topology;
    leat_arena *arena;
    step *steps;
    size_t count; /* Of those that are built. */
    outlets *outlets;
    leat_error *error; /* The first. What is read after it is harmless, and unused. */
} builder;

#define EVERY(...) LEAT_TABLE(.emit = LEAT_EMIT_EVERY, __VA_ARGS__)

static inline void note(builder *build, leat_error *error)
{
    if (build->error)
        leat_error_free(error);
    else
        build->error = error;
}

static inline void *keep(builder *build, const void *bytes, size_t size)
{
    void *copy = leat_arena_alloc(build->arena, size);
    if (copy) return memcpy(copy, bytes, size);
    note(build, leat_error_no_memory());
    return NULL;
}

static inline bool has(leat_json fields, const char *name)
{
    return leat_json_field(fields, name).type > LEAT_JSON_NULL;
}

static inline const char *text(builder *build, leat_json fields, const char *name)
{
    const char *read = "";
    note(build, text_field(fields, name, build->arena, &read));
    return read;
}

static inline int64_t time_ms(builder *build, leat_json fields, const char *name)
{
    int64_t read = 0;
    note(build, time_field(fields, name, &read));
    return read;
}

/* For a field of leat's in which 0 would mean something else. */
static inline int64_t span_ms(builder *build, leat_json fields, const char *name)
{
    int64_t read = time_ms(build, fields, name);
    return read ? read : LEAT_ZERO_MS;
}

static inline size_t choice(builder *build, leat_json fields, const char *name,
                            const char *const *choices)
{
    size_t read = 0;
    note(build, choice_field(fields, name, choices, build->arena, &read));
    return read;
}

static inline leat_mapper *const *function(builder *build, const step *own)
{
    return &mappers[choice(build, own->fields, "fn", mapper_names)];
}

static inline const step *find(builder *build, leat_json id, const char *field, unsigned shapes)
{
    static const step none;
    const char *wanted = "";
    note(build, text_of(id, field, build->arena, &wanted));
    for (const step *each = build->steps; each < build->steps + build->count; each++) {
        if (strcmp(each->id, wanted) != 0) continue;
        if (each->shape & shapes) return each;
        note(build, BAD_CASE("`%s` names '%.100s', which this step cannot read", field, wanted));
    }
    note(build, BAD_CASE("`%s` names '%.100s', which is no earlier step", field, wanted));
    return &none;
}

static inline const step *input(builder *build, const step *own, const char *field, unsigned shapes)
{
    return find(build, leat_json_field(own->fields, field), field, shapes);
}

static inline void give_stream(step *own, leat_stream *stream)
{
    own->shape = STREAM;
    own->stream = stream;
}

static inline void give_table(step *own, leat_table *table, bool stored)
{
    own->shape = TABLE;
    own->table = table;
    own->stored = stored;
}

typedef void step_adder(builder *build, step *own);

/* steps_groups.c */
step_adder add_group_by, add_count, add_reduce, add_aggregate, add_cogroup, add_suppress;

/* steps_joins.c */
step_adder add_stream_join, add_lookup_join, add_global_join, add_table_join, add_foreign_key_join;

#endif
