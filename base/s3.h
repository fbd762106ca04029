/** What the parts of the S3 backend share. */
#ifndef LEAT_BASE_S3_H
#define LEAT_BASE_S3_H

#include "base/arena.h"
#include "base/aws_answer.h"
#include "base/aws_credentials.h"
#include <pthread.h>

typedef struct leat__s3_place {
    const char *bucket;
    const char *prefix; /**< Empty, or it ends with '/'. */
} leat__s3_place;

typedef struct leat__s3 {
    leat_arena arena;
    leat__s3_place place;
    leat__aws_config config;
    int64_t retry_ms, stall_ms;
    leat__http_pool *pool;
    leat__keyring *keyring;
    pthread_mutex_t lock;
    char region[LEAT__REGION_BYTES]; /**< Under `lock`. The server may name another. */
} leat__s3;

/* s3_address.c */

/** `location` is BUCKET or BUCKET/PREFIX. */
leat_error *leat__s3_place_of(const char *location, leat_arena *arena, leat__s3_place *place);

/** Appends the URL of an object, or with a NULL name of the bucket. Returns the size of the part
 *  that names the server. */
size_t leat__s3_url(const leat__aws_config *config, const char *region, leat__s3_place place,
                    const char *name, leat_buf *out);

/** Appends a parameter to a query. They must come in byte order, as the signature has them. */
void leat__s3_parameter(leat_buf *query, const char *name, const char *value);

/* s3_request.c */

/** The caller fills in the request, and zeroes the rest. */
typedef struct leat__s3_request {
    const char *method;
    const char *name; /**< NULL: the bucket. */
    leat_buf query;
    const char *lines[2]; /**< Headers, or NULL. */
    leat_bytes payload;
    leat_buf *sink;       /**< Takes the body of a 2xx. */
    const char *document; /**< Unless NULL, a 2xx must be XML with this root. */
    int expected_status;  /**< One beside 2xx that is no error, or 0. */
    bool is_slow;         /**< The server may be silent for longer than usual. */
    bool is_cleanup;      /**< It is retried only briefly, but made even after an interrupt. */

    /* The last answer, until leat__s3_release(). */
    leat_arena arena;
    leat__exchange exchange;
    const leat__xml *root;
    leat__aws_fault fault;
} leat__s3_request;

/** Makes the request until it succeeds, fails for good, or the time for retries is up. */
leat_error *leat__s3_send(leat__s3 *s3, leat__s3_request *request);
void leat__s3_release(leat__s3_request *request);

/* s3_errors.c */

/** Whether other credentials might be accepted. */
bool leat__s3_refuses_keys(const leat__aws_fault *fault);
leat_error *leat__s3_error(const leat__s3 *s3, const leat__aws_fault *fault, const char *server,
                           const leat_credentials *keys);

/** For an answer that no S3 server would give. Takes and returns `error`. */
leat_error *leat__s3_doubt_endpoint(leat_error *error);

/* The backend's calls, in s3_read.c and s3_write.c. `user` is the leat__s3. */

leat_error *leat__s3_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                         void *user);
leat_error *leat__s3_list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                          void *user);
leat_error *leat__s3_list_folders(leat_object_visitor *visit, void *visit_user, void *user);
leat_error *leat__s3_put(const char *name, leat_bytes content, bool *created, void *user);
leat_error *leat__s3_copy(const char *from, const char *to, void *user);
leat_error *leat__s3_remove(const char *name, void *user);
leat_error *leat__s3_upload_begin(const char *name, void **upload, void *user);
leat_error *leat__s3_upload_write(void *upload, leat_bytes piece);
leat_error *leat__s3_upload_finish(void *upload);
void leat__s3_upload_close(void *upload);

/** Visits the objects of one <ListBucketResult>, by their keys less `prefix`. `*token` is for the
 *  next page, and NULL after the last. */
leat_error *leat__s3_visit_page(const leat__xml *page, const char *prefix, leat_arena *arena,
                                leat_object_visitor *visit, void *user, const char **token);

#endif
