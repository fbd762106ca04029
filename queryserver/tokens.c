/* A line is scopes and then a token: "read,peer 6f1c...". Lines that begin with '#' are comments.
 */
#include "queryserver/tokens.h"

#include "base/arena.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/setting_rules.h"
#include <gnutls/gnutls.h>
#include <strings.h>

#define BLANKS " \t"
#define MOST_TOKENS 1000

const char *leat__scope_name(leat__scope scope)
{
    if (scope == LEAT__SCOPE_ADMIN) return "admin";
    return scope == LEAT__SCOPE_PEER ? "peer" : "read";
}

leat_error *leat__secrets_read(const char *path, leat_buf *text)
{
    leat_buf bytes = {0};
    leat_error *error = leat__file_read(path, LEAT__SECRETS_FILE_BYTES, &bytes);
    if (!error && bytes.size > LEAT__SECRETS_FILE_BYTES)
        error = leat_error_new(LEAT_ERR_SETTING, "%s is larger than 1 MiB", path);
    if (!error && !leat__decode_text(leat_buf_bytes(&bytes), text))
        error = leat_error_new(LEAT_ERR_SETTING, "%s is not a text file", path);
    leat_buf_free(&bytes);
    return !error && text->failed ? leat_error_no_memory() : error;
}

static unsigned scope_named(const char *word, size_t size)
{
    for (unsigned scope = LEAT__SCOPE_READ; scope <= LEAT__SCOPE_ADMIN; scope *= 2) {
        const char *name = leat__scope_name((leat__scope)scope);
        if (strlen(name) == size && strncasecmp(word, name, size) == 0)
            return scope == LEAT__SCOPE_ADMIN ? scope | LEAT__SCOPE_READ : scope;
    }
    return 0;
}

/* `line` ends with a NUL, and begins with no blank. */
static leat_error *parse_line(char *line, leat__token *token)
{
    size_t size = strcspn(line, BLANKS ",");
    for (unsigned scope; (scope = scope_named(line, size)); size = strcspn(line, BLANKS ",")) {
        token->scopes |= scope;
        line += size + strspn(line + size, BLANKS ",");
    }
    const char *rest = line + size + strspn(line + size, BLANKS);
    if (!token->scopes || size == 0 || (*rest && *rest != '#'))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "this is not some scopes and then one token"),
            "write a line such as \"read TOKEN\" or \"peer,admin TOKEN\"");
    line[size] = '\0';
    token->text = (leat_bytes){line, size};
    return leat__token_check(token->text);
}

leat_error *leat__tokens_parse(leat_bytes text, leat_arena *arena, leat__tokens *tokens)
{
    leat__token *items = leat__arena_array(arena, MOST_TOKENS, sizeof *items);
    char *line = leat__arena_array(arena, text.size + 1, 1);
    if (!items || !line) return leat_error_no_memory();
    if (text.size) memcpy(line, text.data, text.size);
    if (strlen(line) != text.size) return leat_error_new(LEAT_ERR_SETTING, "it holds a NUL");
    size_t count = 0;
    for (size_t number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        line += strspn(line, BLANKS);
        if (*line && *line != '#') {
            leat_error *error =
                count < MOST_TOKENS
                    ? parse_line(line, &items[count++])
                    : leat_error_new(LEAT_ERR_SETTING, "there are over %d tokens", MOST_TOKENS);
            if (error) return leat_error_wrap(error, "line %zu", number);
        }
        line = next;
    }
    *tokens = (leat__tokens){items, count};
    return NULL;
}

unsigned leat__tokens_scopes(const leat__tokens *tokens, leat_bytes token)
{
    unsigned scopes = 0;
    for (size_t i = 0; token.data && i < tokens->count; i++)
        if (tokens->items[i].text.size == token.size &&
            gnutls_memcmp(tokens->items[i].text.data, token.data, token.size) == 0)
            scopes |= tokens->items[i].scopes;
    return scopes;
}

const char *leat__tokens_first(const leat__tokens *tokens, leat__scope scope)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->items[i].scopes & scope) return tokens->items[i].text.data;
    return NULL;
}
