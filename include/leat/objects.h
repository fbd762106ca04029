/** Object storage: named, immutable runs of bytes in a folder, in S3, or in a backend of your own.
 *
 *  Names:    relative to the URL that was opened. Up to 900 bytes of UTF-8 in segments with '/'
 *            between; no segment is empty, "." or "..", or longer than 240 bytes.
 *  Threads:  any number may use one handle at once. Calls block.
 *  Errors:   LEAT_ERR_NOT_FOUND only where the storage itself says that the object does not exist;
 *            LEAT_ERR_UNAVAILABLE once retries are used up; LEAT_ERR_DENIED; LEAT_ERR_SETTING for a
 *            bucket or folder that is not there; LEAT_ERR_IO; LEAT_ERR_ARGUMENT. */
#ifndef LEAT_OBJECTS_H
#define LEAT_OBJECTS_H

#include <leat/arena.h>
#include <leat/error.h>
#include <stdint.h>

LEAT_BEGIN

typedef struct leat_objects leat_objects;

/** The library makes these, and they may gain fields. */
typedef struct leat_credentials {
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; /**< May be NULL. */
    int64_t expires_ms;        /**< On the wall clock. 0: never. */
} leat_credentials;

/** Fills in `credentials`, with text that is static or in `arena`. It is called before the first
 *  request, and again when they are about to expire or are refused; one thread at a time. */
typedef leat_error *leat_credentials_source(leat_arena *arena, leat_credentials *credentials,
                                            void *user);

typedef struct leat_objects_options {
    size_t struct_size;
    /* For s3://. NULL: as the AWS variables and profile files have it. */
    const char *endpoint;
    const char *region;
    const char *profile;
    leat_credentials_source *credentials;
    void *credentials_user;
    int64_t retry_ms; /**< For how long a request that fails is tried again. 0: 30,000. */
    int64_t stall_ms; /**< A request fails when no byte has moved for so long. 0: 10,000. */
} leat_objects_options;
#define LEAT_OBJECTS(...) LEAT_OPTIONS(leat_objects_options, __VA_ARGS__)

/** `url` is file:///FOLDER or s3://BUCKET/PREFIX. It is checked, and so are the AWS variables and
 *  profile files, but no request is made yet. */
LEAT_API LEAT_NODISCARD leat_error *
leat_objects_open(const char *url, const leat_objects_options *options, leat_objects **out);

/** Makes running and later calls give up within a moment, with LEAT_ERR_UNAVAILABLE. */
LEAT_API void leat_objects_interrupt(leat_objects *objects);
LEAT_API void leat_objects_close(leat_objects *objects);

/** For messages. It holds no secret. */
LEAT_API const char *leat_objects_url(const leat_objects *objects);

/** Writes an object, durably and all or nothing. One of that name is replaced. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_put(leat_objects *objects, const char *name,
                                                     leat_bytes content);

/** The same, unless the name is taken. Of several that race, exactly one sets `*created`. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_create(leat_objects *objects, const char *name,
                                                        leat_bytes content, bool *created);

#define LEAT_TO_END UINT64_MAX

/** Appends `size` bytes from `offset` on, or fewer where the object ends. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_get(leat_objects *objects, const char *name,
                                                     uint64_t offset, uint64_t size, leat_buf *out);

/** Gives `to` the content of `from`, durably and all or nothing, where possible without moving its
 *  bytes. If `to` exists already it may be left as it is. S3 copies up to 5 GB. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_copy(leat_objects *objects, const char *from,
                                                      const char *to);

/** It is no error that there is no such object. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_delete(leat_objects *objects, const char *name);

/** An error ends the listing, which returns it. */
typedef leat_error *leat_object_visitor(const char *name, uint64_t size, void *user);

/** Visits every object whose name begins with `prefix`, in byte order. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_list(leat_objects *objects, const char *prefix,
                                                      leat_object_visitor *visit, void *user);

/* An object too large for memory is written a piece at a time. One thread per upload. */

typedef struct leat_upload leat_upload;

LEAT_API LEAT_NODISCARD leat_error *leat_upload_begin(leat_objects *objects, const char *name,
                                                      leat_upload **out);
LEAT_API LEAT_NODISCARD leat_error *leat_upload_write(leat_upload *upload, leat_bytes piece);

/** Makes the object appear, whole. */
LEAT_API LEAT_NODISCARD leat_error *leat_upload_finish(leat_upload *upload);

/** Frees it. One that has not finished leaves nothing behind. */
LEAT_API void leat_upload_close(leat_upload *upload);

/** A storage of your own. Each call has the meaning of its namesake, and is given checked names. */
typedef struct leat_objects_backend {
    size_t struct_size;
    /** `created` is NULL for leat_objects_put(). */
    leat_error *(*put)(const char *name, leat_bytes content, bool *created, void *user);
    leat_error *(*get)(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user);
    leat_error *(*remove)(const char *name, void *user);
    leat_error *(*list)(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user);
    /* The rest may be NULL. Without the four for uploads, pieces are gathered in memory. */
    void (*interrupt)(void *user);
    void (*close)(void *user);
    leat_error *(*upload_begin)(const char *name, void **upload, void *user);
    leat_error *(*upload_write)(void *upload, leat_bytes piece);
    leat_error *(*upload_finish)(void *upload);
    void (*upload_close)(void *upload);
    /** The two names differ. Without it, the object is read into memory and put. */
    leat_error *(*copy)(const char *from, const char *to, void *user);
} leat_objects_backend;
#define LEAT_OBJECTS_BACKEND(...) LEAT_OPTIONS(leat_objects_backend, __VA_ARGS__)

/** `url` names it in messages. `close` is called at once if this fails. */
LEAT_API LEAT_NODISCARD leat_error *leat_objects_new(const char *url,
                                                     const leat_objects_backend *backend,
                                                     void *user, leat_objects **out);

LEAT_END
#endif
