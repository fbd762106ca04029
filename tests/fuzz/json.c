/* Any bytes as a document must get the same verdict and values from leat as from jansson, and as a
 * string must be written as valid JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/base/json_oracle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(const char *fault)
{
    if (!fault) return;
    fprintf(stderr, "%s\n", fault);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool valid;
    leat_bytes input = size ? (leat_bytes){data, size} : LEAT_LITERAL("");
    require(oracle_check(input, &valid));

    leat_buf out = {0};
    leat_json_put_string(&out, NULL, input);
    if (!out.failed) {
        require(oracle_check((leat_bytes){out.data, out.size}, &valid));
        require(valid ? NULL : "a written string is not JSON");
    }
    leat_buf_free(&out);
    return 0;
}
