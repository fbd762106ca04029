#include "base/file.h"

#include "base/error.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define STEP_BYTES 4096

leat_error *leat__file_read(const char *path, size_t most_bytes, leat_buf *out)
{
    int file = open(path, O_RDONLY | O_CLOEXEC), number = file < 0 ? errno : 0;
    for (char *at;
         !number && out->size <= most_bytes && (at = leat_buf_reserve(out, STEP_BYTES));) {
        ssize_t size = read(file, at, STEP_BYTES);
        if (size == 0) break;
        if (size > 0) out->size += (size_t)size;
        if (size < 0 && errno != EINTR) number = errno;
    }
    if (file >= 0) close(file);
    if (number)
        return leat__error_recode(leat__error_errno(number, "cannot read %s", path),
                                  LEAT_ERR_SETTING);
    return out->failed ? leat_error_no_memory() : NULL;
}
