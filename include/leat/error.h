/** Errors. A call that can fail returns `leat_error *`: NULL on success, otherwise an object that
 *  the caller frees or passes up. A failed call leaves its out-parameters untouched. */
#ifndef LEAT_ERROR_H
#define LEAT_ERROR_H

#include <leat/api.h>
#include <stdbool.h>

LEAT_BEGIN

typedef struct leat_error leat_error;

typedef enum leat_error_code {
    LEAT_OK = 0,
    LEAT_ERR_NO_MEMORY = 1,
    LEAT_ERR_ARGUMENT = 2,     /**< A call was used in a way that its header rules out. */
    LEAT_ERR_SETTING = 3,      /**< A setting or command line is wrong. */
    LEAT_ERR_TOPOLOGY = 4,     /**< The topology is wrong, or does not fit its topics. */
    LEAT_ERR_BAD_RECORD = 5,   /**< Data cannot be decoded, or was rejected. */
    LEAT_ERR_TOO_LARGE = 6,    /**< A stated limit was passed. */
    LEAT_ERR_NOT_FOUND = 7,    /**< No such store, topic or file. */
    LEAT_ERR_IO = 8,           /**< The disk or the operating system failed. */
    LEAT_ERR_CORRUPT = 9,      /**< Stored bytes are damaged. */
    LEAT_ERR_VERSION = 10,     /**< Stored bytes come from a later release. */
    LEAT_ERR_DATA_LOSS = 11,   /**< Going on would lose or double records. */
    LEAT_ERR_UNAVAILABLE = 12, /**< No answer for now. The same call may succeed later. */
    LEAT_ERR_KAFKA = 13,       /**< Kafka refused, and will refuse again. */
    LEAT_ERR_FENCED = 14,      /**< Another node has taken over. */
    LEAT_ERR_CALLBACK = 15,    /**< The application's own code failed. */
    LEAT_ERR_DENIED = 16       /**< A server wants a token, or one that may do more. */
} leat_error_code;

/** Makes an error that says what went wrong. Never returns NULL. */
LEAT_API LEAT_NODISCARD leat_error *leat_error_new(leat_error_code code, const char *format, ...)
    LEAT_PRINTF(2, 3) LEAT_NEVER_NULL;

/** Puts where it happened in front: "where: what". Takes and returns `error`; NULL stays NULL. */
LEAT_API LEAT_NODISCARD leat_error *leat_error_wrap(leat_error *error, const char *format, ...)
    LEAT_PRINTF(2, 3);

/** Adds how to mend it: "what. To fix: how". Takes and returns `error`; NULL stays NULL. */
LEAT_API LEAT_NODISCARD leat_error *leat_error_fix(leat_error *error, const char *format, ...)
    LEAT_PRINTF(2, 3);

/** The out-of-memory error. Making it cannot fail; free it like any other. */
LEAT_API LEAT_NODISCARD leat_error *leat_error_no_memory(void);

/** The whole text, on one line, borrowed from `error`. Empty for NULL. */
LEAT_API const char *leat_error_message(const leat_error *error);

/** LEAT_OK for NULL. */
LEAT_API leat_error_code leat_error_get_code(const leat_error *error);

/** Whether the same call may succeed later with nothing changed. */
LEAT_API bool leat_error_retriable(const leat_error *error);

LEAT_API void leat_error_free(leat_error *error);

LEAT_END
#endif
