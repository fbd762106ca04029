/** The file of `http.tokens.file`. No error here quotes any of its text. */
#ifndef LEAT_QUERYSERVER_TOKENS_H
#define LEAT_QUERYSERVER_TOKENS_H

#include <leat/arena.h>
#include <leat/error.h>

/** The limit for this file, and for those of certificates and keys. */
#define LEAT__SECRETS_FILE_BYTES ((size_t)1 << 20)

typedef enum leat__scope {
    LEAT__SCOPE_NONE = 0,
    LEAT__SCOPE_READ = 1,
    LEAT__SCOPE_PEER = 2,
    LEAT__SCOPE_ADMIN = 4, /**< A token that has it also has LEAT__SCOPE_READ. */
    LEAT__SCOPE_ALL = 7
} leat__scope;

const char *leat__scope_name(leat__scope scope);

typedef struct leat__token {
    leat_bytes text; /**< A NUL follows it. */
    unsigned scopes;
} leat__token;

typedef struct leat__tokens {
    const leat__token *items;
    size_t count;
} leat__tokens;

/** Appends a file of secrets as UTF-8, however it was saved. Errors: LEAT_ERR_SETTING. */
leat_error *leat__secrets_read(const char *path, leat_buf *text);

/** The result lives in `arena`. Errors: LEAT_ERR_SETTING, naming the line. */
leat_error *leat__tokens_parse(leat_bytes text, leat_arena *arena, leat__tokens *tokens);

/** 0 for an unknown token. The time that it takes does not tell how near a guess was. */
unsigned leat__tokens_scopes(const leat__tokens *tokens, leat_bytes token);

/** The first token that has `scope`, or NULL. */
const char *leat__tokens_first(const leat__tokens *tokens, leat__scope scope);

#endif
