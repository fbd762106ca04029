/** Reading the small files that settings name. */
#ifndef LEAT_BASE_FILE_H
#define LEAT_BASE_FILE_H

#include <leat/bytes.h>
#include <leat/error.h>

/** Appends the file to `out`. It stops just past `most_bytes`, since the file may be a pipe with no
 *  end, and leaves it to the caller to refuse that. Errors: LEAT_ERR_SETTING. */
leat_error *leat__file_read(const char *path, size_t most_bytes, leat_buf *out);

#endif
