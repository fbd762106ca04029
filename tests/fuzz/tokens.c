/* Any bytes as a file of tokens must be refused, or give tokens that are then accepted. */
#include <stdint.h>
#include <stdlib.h>

#include "queryserver/tokens.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena *arena = leat_arena_new();
    leat__tokens tokens = {0};
    leat_error *error = leat__tokens_parse((leat_bytes){data, size}, arena, &tokens);
    if (error && leat_error_get_code(error) != LEAT_ERR_SETTING) abort();
    for (size_t i = 0; i < tokens.count; i++) {
        leat_bytes text = tokens.items[i].text;
        if (!leat__tokens_scopes(&tokens, text) || strpbrk(text.data, " \t\r\n")) abort();
    }
    leat_error_free(error);
    leat_arena_free(arena);
    return 0;
}
