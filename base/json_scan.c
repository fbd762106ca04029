/* A recursive-descent checker that builds nothing: a value is a slice of the document.
 *
 * Each scan_* function takes the position of its first byte and returns the one after its last, or
 * NULL once it has noted what is wrong. Nothing reads at or past `end`, so a document needs no
 * padding. Most bytes are inside strings, which are crossed 16 or 8 at a time. Scalars are scanned
 * inline and only containers recurse, to a bounded depth. */
#include "base/json.h"

#include "base/hints.h"
#include "base/json_plain.h"
#include "base/short.h"
#include "base/text.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define STRINGIFY(number) #number
#define TEXT_OF(macro) STRINGIFY(macro)

#define MOST_PICKED 16
#define SIZE_CLASSES 16

typedef struct fault {
    const uint8_t *at;
    const char *what;
} fault;

/* Passed by value, so that `end` stays in a register. */
typedef struct scanner {
    const uint8_t *end;
    fault *fault;
} scanner;

/* The fields wanted from one pass. Sets of them are bits. A field is only compared with the names
 * of its size, and values wait here until the whole document is known to be good. */
typedef struct picker {
    const char *const *names;
    size_t count;
    unsigned found;
    uint16_t by_size[SIZE_CLASSES];
    size_t sizes[MOST_PICKED];
    leat_json values[MOST_PICKED];
} picker;

static const uint8_t *scan_container(scanner input, const uint8_t *at, int depth);

LEAT__INLINE const uint8_t *fail(scanner input, const uint8_t *at, const char *what)
{
    *input.fault = (fault){at, what};
    return NULL;
}

LEAT__INLINE bool is_at(scanner input, const uint8_t *at, uint8_t byte)
{
    return at < input.end && *at == byte;
}

LEAT__INLINE const uint8_t *skip_space(scanner input, const uint8_t *at)
{
    while (RARELY(at < input.end && *at <= ' ') &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Steps over space and then `byte`, if that comes next. */
LEAT__INLINE bool take(scanner input, const uint8_t **at, uint8_t byte)
{
    if (RARELY(!is_at(input, *at, byte))) {
        *at = skip_space(input, *at);
        if (!is_at(input, *at, byte)) return false;
    }
    ++*at;
    return true;
}

/* The rest of a string, from a special byte on. */
static const uint8_t *scan_special(scanner input, const uint8_t *at, bool *escaped)
{
    while (!is_at(input, at, '"')) {
        size_t size;
        uint32_t code_point;
        if (at == input.end) return fail(input, at, "expected a closing quote");
        if (*at < 0x20) return fail(input, at, "a control character must be escaped");
        if (*at == '\\') {
            size = leat__json_escape(at, input.end, &code_point);
            if (!size) return fail(input, at, "a malformed escape, or half a surrogate pair");
            *escaped = true;
        } else if (!(size = leat__utf8_character(at, input.end))) {
            return fail(input, at, "the text is not UTF-8");
        }
        at += size;
        if (at < input.end && *at < 0x80) at = leat__json_skip_plain(at, input.end);
    }
    return at + 1;
}

/* Starts after the opening quote. */
LEAT__INLINE const uint8_t *scan_string(scanner input, const uint8_t *at, uint32_t *flags)
{
    at = leat__json_skip_plain(at, input.end);
    if (!RARELY(!is_at(input, at, '"'))) return at + 1;
    bool escaped = false;
    at = scan_special(input, at, &escaped);
    *flags = escaped ? LEAT__JSON_ESCAPED : 0;
    return at;
}

LEAT__INLINE const uint8_t *scan_digits(scanner input, const uint8_t *at)
{
    if (RARELY(at == input.end || !leat__is_digit(*at))) return fail(input, at, "expected a digit");
    do
        at++;
    while (at < input.end && leat__is_digit(*at));
    return at;
}

LEAT__INLINE const uint8_t *scan_number(scanner input, const uint8_t *at)
{
    if (*at == '-') at++;
    at = is_at(input, at, '0') ? at + 1 : scan_digits(input, at);
    if (at && is_at(input, at, '.')) at = scan_digits(input, at + 1);
    if (at && RARELY(at < input.end && (*at | 0x20) == 'e')) {
        at++;
        at = scan_digits(input, at + (is_at(input, at, '+') || is_at(input, at, '-')));
    }
    return at;
}

LEAT__INLINE const uint8_t *scan_word(scanner input, const uint8_t *at, const char *word,
                                      size_t size)
{
    if ((size_t)(input.end - at) >= size && memcmp(at, word, size) == 0) return at + size;
    return fail(input, at, "expected a value");
}

/* `depth` containers are open around it. */
LEAT__INLINE const uint8_t *scan_value(scanner input, const uint8_t *at, int depth,
                                       leat_json *value)
{
    const uint8_t *start = skip_space(input, at);
    uint8_t first = start < input.end ? *start : 0;
    value->flags = 0;
    if (first == '"') {
        value->type = LEAT_JSON_STRING;
        at = scan_string(input, start + 1, &value->flags);
    } else if (leat__is_digit(first) || first == '-') {
        value->type = LEAT_JSON_NUMBER;
        at = scan_number(input, start);
    } else if (first == '{' || first == '[') {
        value->type = first == '{' ? LEAT_JSON_OBJECT : LEAT_JSON_ARRAY;
        at = scan_container(input, start, depth + 1);
    } else if (first == 't' || first == 'f') {
        value->type = LEAT_JSON_BOOL;
        at =
            first == 't' ? scan_word(input, start, "true", 4) : scan_word(input, start, "false", 5);
    } else {
        value->type = LEAT_JSON_NULL;
        at = scan_word(input, start, "null", 4);
    }
    if (RARELY(!at)) return NULL;
    value->text = (leat_bytes){start, (size_t)(at - start)};
    return at;
}

/* A field's name and the colon after it. */
LEAT__INLINE const uint8_t *scan_name(scanner input, const uint8_t *at, leat_json *name)
{
    if (!take(input, &at, '"')) return fail(input, at, "expected a field's name in double quotes");
    const uint8_t *start = at - 1;
    name->type = LEAT_JSON_STRING;
    name->flags = 0;
    if (RARELY(!(at = scan_string(input, at, &name->flags)))) return NULL;
    name->text = (leat_bytes){start, (size_t)(at - start)};
    return take(input, &at, ':') ? at : fail(input, at, "expected ':'");
}

static const uint8_t *scan_container(scanner input, const uint8_t *at, int depth)
{
    if (depth > LEAT_JSON_MAX_DEPTH)
        return fail(input, at, "nested more than " TEXT_OF(LEAT_JSON_MAX_DEPTH) " deep");
    bool is_object = *at++ == '{';
    uint8_t closer = is_object ? '}' : ']';
    if (take(input, &at, closer)) return at;
    do {
        leat_json ignored;
        if (is_object && !(at = scan_name(input, at, &ignored))) return NULL;
        if (!(at = scan_value(input, at, depth, &ignored))) return NULL;
    } while (take(input, &at, ','));
    if (take(input, &at, closer)) return at;
    return fail(input, at, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
}

/* Takes the first MOST_PICKED of `names`. */
LEAT__INLINE void prepare(picker *wanted, const char *const *names)
{
    memset(wanted->by_size, 0, sizeof wanted->by_size);
    wanted->names = names;
    wanted->found = 0;
    size_t i = 0;
    for (; i < MOST_PICKED && names[i]; i++) {
        wanted->sizes[i] = strlen(names[i]);
        wanted->by_size[wanted->sizes[i] % SIZE_CLASSES] |= (uint16_t)(1U << i);
    }
    wanted->count = i;
}

static unsigned match_escaped(const picker *wanted, leat_bytes name)
{
    unsigned matches = 0;
    for (size_t i = 0; i < wanted->count; i++)
        matches |= (unsigned)leat__json_spells(name, wanted->names[i]) << i;
    return matches;
}

LEAT__INLINE void offer(picker *wanted, leat_json name, leat_json value)
{
    const char *text = (const char *)name.text.data + 1;
    size_t size = name.text.size - 2;
    unsigned candidates = RARELY(name.flags) ? match_escaped(wanted, name.text)
                                             : wanted->by_size[size % SIZE_CLASSES];
    for (; candidates; candidates &= candidates - 1) {
        unsigned i = (unsigned)__builtin_ctz(candidates);
        if (!name.flags &&
            (wanted->sizes[i] != size || !leat__same_short(text, wanted->names[i], size)))
            continue;
        wanted->values[i] = value;
        wanted->found |= 1U << i;
    }
}

/* Starts after the opening brace. */
static const uint8_t *pick_fields(scanner input, const uint8_t *at, picker *wanted)
{
    if (take(input, &at, '}')) return at;
    do {
        leat_json name, value;
        if (RARELY(!(at = scan_name(input, at, &name)))) return NULL;
        if (RARELY(!(at = scan_value(input, at, 1, &value)))) return NULL;
        offer(wanted, name, value);
    } while (take(input, &at, ','));
    return take(input, &at, '}') ? at : fail(input, at, "expected ',' or '}'");
}

LEAT__INLINE leat_json picked(const picker *wanted, size_t index)
{
    return wanted->found >> index & 1 ? wanted->values[index] : (leat_json){0};
}

/* Returns where the text starts. */
LEAT__INLINE const uint8_t *begin(leat_bytes document, fault *found, scanner *input)
{
    leat_bytes text = document.data ? leat__json_without_mark(document) : LEAT_LITERAL("");
    *input = (scanner){(const uint8_t *)text.data + text.size, found};
    return text.data;
}

static leat_error *report(leat_bytes document, const fault *found)
{
    if (!document.data) return leat_error_new(LEAT_ERR_BAD_RECORD, "expected JSON, but found null");
    size_t offset = (size_t)(found->at - (const uint8_t *)document.data);
    return leat_error_new(LEAT_ERR_BAD_RECORD, "invalid JSON at byte %zu%s: %s", offset,
                          offset == document.size ? ", where it ends" : "", found->what);
}

LEAT__INLINE leat_error *finish(leat_bytes document, scanner input, const uint8_t *at)
{
    if (at && (at = skip_space(input, at)) != input.end)
        at = fail(input, at, "text follows the document");
    return at ? NULL : report(document, input.fault);
}

leat_error *leat_json_parse(leat_bytes document, leat_json *value)
{
    fault found = {0};
    scanner input;
    leat_json scanned = {0};
    const uint8_t *at = begin(document, &found, &input);
    leat_error *error = finish(document, input, scan_value(input, at, 0, &scanned));
    if (!error && value) *value = scanned;
    return error;
}

leat_error *leat_json_pick(leat_bytes document, const char *const *names, leat_json *values)
{
    fault found = {0};
    scanner input;
    picker wanted;
    const uint8_t *at = begin(document, &found, &input);
    if (!take(input, &at, '{'))
        return finish(document, input, fail(input, at, "expected an object"));
    /* A long list of names takes more passes, of which only the first can fail. */
    do {
        prepare(&wanted, names);
        leat_error *error = finish(document, input, pick_fields(input, at, &wanted));
        if (error) return error;
        for (size_t i = 0; i < wanted.count; i++)
            *values++ = picked(&wanted, i);
        names += wanted.count;
    } while (*names);
    return NULL;
}

leat_json leat_json_field(leat_json object, const char *name)
{
    if (object.type != LEAT_JSON_OBJECT) return (leat_json){0};
    fault found;
    picker wanted;
    const char *names[] = {name, NULL};
    const uint8_t *start = object.text.data;
    prepare(&wanted, names);
    pick_fields((scanner){start + object.text.size, &found}, start + 1, &wanted);
    return picked(&wanted, 0);
}

bool leat_json_next(leat_json container, size_t *cursor, leat_json *name, leat_json *value)
{
    bool is_object = container.type == LEAT_JSON_OBJECT;
    if (!is_object && container.type != LEAT_JSON_ARRAY) return false;
    if (*cursor >= container.text.size) return false;

    fault found;
    leat_json next_name = {0}, next_value;
    const uint8_t *start = container.text.data, *at = start + *cursor;
    scanner input = {start + container.text.size, &found};
    if (!take(input, &at, *cursor ? ',' : *start)) return false;
    if (is_object && !(at = scan_name(input, at, &next_name))) return false;
    if (!(at = scan_value(input, at, 1, &next_value))) return false;
    *cursor = (size_t)(at - start);
    if (name) *name = next_name;
    if (value) *value = next_value;
    return true;
}

bool leat__json_next_is(leat_bytes object, size_t *cursor, leat_bytes name, leat_json *value)
{
    const uint8_t *start = object.data, *at = start + *cursor;
    fault found;
    scanner input = {start + object.size, &found};
    if (!take(input, &at, *cursor ? ',' : '{') || !take(input, &at, '"') ||
        (size_t)(input.end - at) <= name.size || at[name.size] != '"' ||
        !leat__same_short(at, name.data, name.size))
        return false;
    at += name.size + 1;
    if (!take(input, &at, ':') || !(at = scan_value(input, at, 1, value))) return false;
    *cursor = (size_t)(at - start);
    return true;
}
