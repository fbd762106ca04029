/** Holds leat's JSON against jansson's, for the unit tests and the fuzzer. */
#ifndef LEAT_TESTS_BASE_JSON_ORACLE_H
#define LEAT_TESTS_BASE_JSON_ORACLE_H

#include <jansson.h>

#include "base/arena.h"
#include "base/json.h"

static inline json_t *oracle_load(leat_bytes text, json_error_t *error)
{
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    return json_loadb(text.data, text.size, flags, error);
}

/* Decodes every value and writes it again, so that a fault on either side shows. */
static inline void oracle_rewrite(leat_json value, leat_arena *arena, leat_buf *out)
{
    bool truth;
    int64_t whole;
    double number;
    leat_bytes text;
    leat_json name, item;
    if (leat_json_to_bool(value, &truth)) {
        leat_json_put_bool(out, NULL, truth);
    } else if (leat_json_to_int64(value, &whole)) {
        leat_json_put_int64(out, NULL, whole);
    } else if (leat_json_to_decimal(value, 3, &whole)) {
        leat_json_put_decimal(out, NULL, whole, 3);
    } else if (leat_json_to_double(value, &number)) {
        leat_json_put_double(out, NULL, number);
    } else if (leat_json_to_string(value, arena, &text)) {
        leat_json_put_string(out, NULL, text);
    } else if (value.type == LEAT_JSON_ARRAY || value.type == LEAT_JSON_OBJECT) {
        bool is_array = value.type == LEAT_JSON_ARRAY;
        (is_array ? leat_json_begin_array : leat_json_begin_object)(out, NULL);
        for (size_t cursor = 0; leat_json_next(value, &cursor, &name, &item);) {
            if (leat_json_to_string(name, arena, &text)) leat_json_put_name(out, text);
            oracle_rewrite(item, arena, out);
        }
        (is_array ? leat_json_end_array : leat_json_end_object)(out);
    } else {
        leat_json_put_null(out, NULL);
    }
}

/* A NULL `expected` stands for an absent value. */
static inline bool oracle_same(leat_bytes text, const json_t *expected)
{
    if (!expected || !text.data) return !expected && !text.data;
    json_t *actual = oracle_load(text, NULL);
    bool same = actual && json_equal(actual, expected);
    json_decref(actual);
    return same;
}

static inline const char *oracle_check_fields(leat_bytes document, leat_json object,
                                              json_t *expected, leat_arena *arena)
{
    const char *names[41] = {"", "a", "not there"};
    leat_json values[40];
    size_t count = 3;
    for (void *at = json_object_iter(expected); at && count < 40;
         at = json_object_iter_next(expected, at))
        names[count++] = json_object_iter_key(at);
    if (leat_json_pick(document, names, values)) return "pick refuses an object";
    for (size_t i = 0; i < count; i++) {
        if (!oracle_same(values[i].text, json_object_get(expected, names[i])))
            return "pick differs";
        if (leat_json_field(object, names[i]).text.data != values[i].text.data)
            return "field differs";
    }

    leat_buf edited = leat_arena_buf(arena);
    leat_json_begin_edit(&edited, NULL, object, LEAT_LIST(names[count - 1]));
    leat_json_end_object(&edited);
    json_object_del(expected, names[count - 1]);
    return oracle_same(leat_buf_bytes(&edited), expected) ? NULL : "edit differs";
}

static inline const char *oracle_check_values(leat_bytes document, leat_json value,
                                              json_t *expected)
{
    const char *fault = NULL;
    double number;
    leat_arena arena = {0};
    leat_buf out = leat_arena_buf(&arena);
    oracle_rewrite(value, &arena, &out);
    if (!oracle_same(leat_buf_bytes(&out), expected)) fault = "rewriting differs";
    if (json_is_real(expected) &&
        !(leat_json_to_double(value, &number) && number == json_real_value(expected)))
        fault = "the double differs";
    if (!fault && json_is_object(expected))
        fault = oracle_check_fields(document, value, expected, &arena);
    leat__arena_release(&arena);
    return fault;
}

/* Whether the two may differ, by a limit that only one of them has. */
static inline bool oracle_is_excused(const leat_error *ours, const json_error_t *theirs)
{
    if (ours) return strstr(leat_error_message(ours), "nested more than");
    return json_error_code(theirs) == json_error_numeric_overflow ||
           json_error_code(theirs) == json_error_null_byte_in_key;
}

/** How the two disagree about `document`, or NULL. `*valid` says whether leat accepts it. */
static inline const char *oracle_check(leat_bytes document, bool *valid)
{
    const char *fault = NULL;
    leat_json value = {0}, field;
    json_error_t their_error = {0};
    leat_error *error = leat_json_parse(document, &value);
    leat_error *pick_error = leat_json_pick(document, LEAT_LIST("a"), &field);
    /* jansson overlooks a NUL after a number or a word. */
    bool has_nul = memchr(document.data, 0, document.size);
    json_t *expected =
        has_nul ? NULL : oracle_load(leat__json_without_mark(document), &their_error);

    *valid = !error;
    if (!pick_error != (value.type == LEAT_JSON_OBJECT))
        fault = "pick and parse disagree";
    else if (!error && expected)
        fault = oracle_check_values(document, value, expected);
    else if ((!error || expected) && !oracle_is_excused(error, &their_error))
        fault = error ? "only jansson accepts it" : "only leat accepts it";
    json_decref(expected);
    leat_error_free(error);
    leat_error_free(pick_error);
    return fault;
}

#endif
