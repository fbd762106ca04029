/* An error is one allocation: a code and its finished text. Adding to it makes another, and if that
 * fails the caller keeps the first, so running out of memory never hides a cause. */
#include "base/error.h"

#include <stdlib.h>

#include "base/text.h"

struct leat_error {
    leat_error_code code;
    const char *message;
};

static const leat_error no_memory = {LEAT_ERR_NO_MEMORY, "out of memory"};

/* Fills `line` from the arguments that follow `format`. */
#define FORMAT_LINE(line, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        leat__format_line(line, format, arguments);                                                \
        va_end(arguments);                                                                         \
    } while (0)

static leat_error *join(leat_error_code code, const char *first, const char *glue, const char *last)
{
    leat_error *error = malloc(sizeof *error + strlen(first) + strlen(glue) + strlen(last) + 1);
    if (!error) return leat_error_no_memory();
    char *message = (char *)(error + 1);
    stpcpy(stpcpy(stpcpy(message, first), glue), last);
    *error = (leat_error){code, message};
    return error;
}

static leat_error *replace(leat_error *error, leat_error *longer)
{
    if (longer == &no_memory) return error;
    leat_error_free(error);
    return longer;
}

leat_error *leat_error_new(leat_error_code code, const char *format, ...)
{
    char what[LEAT__LINE_BYTES];
    FORMAT_LINE(what, format);
    return join(code, what, "", "");
}

leat_error *leat_error_wrap(leat_error *error, const char *format, ...)
{
    if (!error) return NULL;
    char where[LEAT__LINE_BYTES];
    FORMAT_LINE(where, format);
    return replace(error, join(error->code, where, ": ", error->message));
}

leat_error *leat_error_fix(leat_error *error, const char *format, ...)
{
    if (!error) return NULL;
    char how[LEAT__LINE_BYTES];
    FORMAT_LINE(how, format);
    size_t size = strlen(error->message);
    bool has_stop = size && strchr(".?!", error->message[size - 1]);
    const char *glue = has_stop ? " To fix: " : ". To fix: ";
    return replace(error, join(error->code, error->message, glue, how));
}

leat_error *leat__error_errno(int number, const char *format, ...)
{
    char what[LEAT__LINE_BYTES], reason[128];
    FORMAT_LINE(what, format);
#ifdef __GLIBC__
    return join(LEAT_ERR_IO, what, ": ", strerror_r(number, reason, sizeof reason));
#else
    return join(LEAT_ERR_IO, what, ": ",
                strerror_r(number, reason, sizeof reason) ? "unknown error" : reason);
#endif
}

leat_error *leat_error_no_memory(void)
{
    return (leat_error *)&no_memory;
}

leat_error *leat__error_copy(const leat_error *error)
{
    return error ? join(error->code, error->message, "", "") : NULL;
}

leat_error *leat__error_recode(leat_error *error, leat_error_code code)
{
    /* Running out of memory must never pass for a bad record, which would be skipped. */
    if (error && error->code != LEAT_ERR_NO_MEMORY) error->code = code;
    return error;
}

const char *leat_error_message(const leat_error *error)
{
    return error ? error->message : "";
}

leat_error_code leat_error_get_code(const leat_error *error)
{
    return error ? error->code : LEAT_OK;
}

bool leat_error_retriable(const leat_error *error)
{
    return leat_error_get_code(error) == LEAT_ERR_UNAVAILABLE;
}

void leat_error_free(leat_error *error)
{
    if (error != &no_memory) free(error);
}
