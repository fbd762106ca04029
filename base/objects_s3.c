/* The S3 backend's handle. From the bottom up: http_pool.c moves bytes, aws_*.c find the settings
 * and credentials, s3_request.c signs and retries, and s3_read.c and s3_write.c are the calls. */
#include "base/objects.h"
#include "base/s3.h"
#include <stdio.h>
#include <stdlib.h>

enum {
    RETRY_MS = 30000,
    STALL_MS = 10000
};

static void interrupt(void *user)
{
    leat__s3 *s3 = user;
    leat__http_pool_interrupt(s3->pool);
}

static void close_s3(void *user)
{
    leat__s3 *s3 = user;
    leat__keyring_free(s3->keyring);
    leat__http_pool_close(s3->pool);
    pthread_mutex_destroy(&s3->lock);
    leat__arena_release(&s3->arena);
    free(s3);
}

static leat_error *connect_parts(leat__s3 *s3, const leat_objects_options *options)
{
    s3->retry_ms = options->retry_ms ? options->retry_ms : RETRY_MS;
    s3->stall_ms = options->stall_ms ? options->stall_ms : STALL_MS;
    leat_error *error = leat__aws_configure(options, &s3->arena, &s3->config);
    if (error) return error;
    snprintf(s3->region, sizeof s3->region, "%s", s3->config.region);
    if ((error = leat__http_pool_open(s3->config.ca_file, "AWS_CA_BUNDLE", &s3->pool)))
        return error;
    return leat__keyring_new(&s3->config, s3->pool, s3->stall_ms, &s3->keyring);
}

leat_error *leat__objects_open_s3(const char *url, const char *location,
                                  const leat_objects_options *options, leat_objects **out)
{
    leat__s3 *s3 = calloc(1, sizeof *s3);
    if (!s3) return leat_error_no_memory();
    pthread_mutex_init(&s3->lock, NULL);
    leat_error *error = leat__s3_place_of(location, &s3->arena, &s3->place);
    if (!error) error = leat_error_wrap(connect_parts(s3, options), "opening %s", url);
    if (error) {
        close_s3(s3);
        return error;
    }
    const leat_objects_backend *backend =
        LEAT_OBJECTS_BACKEND(.put = leat__s3_put, .get = leat__s3_get, .remove = leat__s3_remove,
                             .list = leat__s3_list, .interrupt = interrupt, .close = close_s3,
                             .upload_begin = leat__s3_upload_begin,
                             .upload_write = leat__s3_upload_write,
                             .upload_finish = leat__s3_upload_finish,
                             .upload_close = leat__s3_upload_close, .copy = leat__s3_copy);
    if (!(error = leat_objects_new(url, backend, s3, out)))
        leat__objects_set_folder_lister(*out, leat__s3_list_folders);
    return error;
}
