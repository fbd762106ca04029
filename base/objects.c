/* The handle in front of every backend. It checks names, says in each error which object was meant,
 * and keeps the header's promises where a backend need not: a failed read appends nothing, and a
 * failed upload never finishes. */
#include "base/objects.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include <stdatomic.h>
#include <stdlib.h>

struct leat_objects {
    leat_objects_backend backend;
    leat__folder_lister *list_folders;
    void *user;
    char *url;
    atomic_bool interrupted;
};

struct leat_upload {
    leat_objects *objects;
    char *name;
    void *inner;
    leat_buf gathered; /* For a backend that has no uploads. */
    leat_error *failure;
    bool finished;
};

static const char *segment_fault(leat_bytes segment)
{
    if (!segment.size) return "it has an empty segment";
    if (segment.size > LEAT__OBJECT_SEGMENT_BYTES) return "a segment has more than 240 bytes";
    bool dots = segment.size <= 2 && memcmp(segment.data, "..", segment.size) == 0;
    return dots ? "a segment is '.' or '..'" : NULL;
}

const char *leat__object_name_fault(leat_bytes name)
{
    if (!name.size) return "it is empty";
    if (name.size > LEAT__OBJECT_NAME_BYTES) return "it has more than 900 bytes";
    if (leat__utf8_prefix(name) != name.size) return "it is not UTF-8";
    if (((const char *)name.data)[name.size - 1] == '/') return "it ends with '/'";
    const char *fault = NULL;
    while (!fault && name.size)
        fault = segment_fault(leat__next_field(&name, '/'));
    return fault;
}

/* A prefix may stop anywhere, so only its whole segments are held to the rules. */
static const char *prefix_fault(const char *prefix)
{
    if (strlen(prefix) > LEAT__OBJECT_NAME_BYTES) return "it has more than 900 bytes";
    if (*prefix == '/') return "it begins with '/'";
    const char *slash = strrchr(prefix, '/');
    return slash ? leat__object_name_fault((leat_bytes){prefix, (size_t)(slash - prefix)}) : NULL;
}

static leat_error *admit(leat_objects *objects, const char *name)
{
    const char *fault = leat__object_name_fault(leat_text(name));
    if (fault) return leat_error_new(LEAT_ERR_ARGUMENT, "no object can have this name: %s", fault);
    return atomic_load(&objects->interrupted) ? leat__objects_interrupted() : NULL;
}

static leat_error *about(leat_error *error, const char *doing, const leat_objects *objects,
                         const char *name)
{
    if (!error) return NULL;
    size_t size = strlen(objects->url);
    const char *slash = size && objects->url[size - 1] == '/' ? "" : "/";
    return leat_error_wrap(error, "%s %s%s%s", doing, objects->url, slash, name ? name : "");
}

static leat_error *check_backend(const char *url, const leat_objects_backend *backend)
{
    if (!url) return leat_error_new(LEAT_ERR_ARGUMENT, "a backend needs a URL, for messages");
    if (!backend->put || !backend->get || !backend->remove || !backend->list)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a backend needs put, get, remove and list");
    int uploads = !!backend->upload_begin + !!backend->upload_write + !!backend->upload_finish +
                  !!backend->upload_close;
    if (uploads != 0 && uploads != 4)
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "a backend needs all four calls for uploads, or none");
    return NULL;
}

leat_error *leat_objects_new(const char *url, const leat_objects_backend *backend, void *user,
                             leat_objects **out)
{
    leat_objects_backend ours;
    leat_error *error = LEAT__OPTIONS_READ(leat_objects_backend, &ours, backend);
    /* A later release's table is refused, but has its `close` where ours is. */
    if (error && backend->struct_size > sizeof ours) ours.close = backend->close;
    if (!error) error = check_backend(url, &ours);
    leat_objects *objects = error ? NULL : calloc(1, sizeof *objects);
    if (!objects || !(objects->url = strdup(url))) {
        free(objects);
        if (ours.close) ours.close(user);
        return error ? error : leat_error_no_memory();
    }
    objects->backend = ours;
    objects->user = user;
    *out = objects;
    return NULL;
}

void leat_objects_interrupt(leat_objects *objects)
{
    if (!objects) return;
    atomic_store(&objects->interrupted, true);
    if (objects->backend.interrupt) objects->backend.interrupt(objects->user);
}

void leat_objects_close(leat_objects *objects)
{
    if (!objects) return;
    if (objects->backend.close) objects->backend.close(objects->user);
    free(objects->url);
    free(objects);
}

const char *leat_objects_url(const leat_objects *objects)
{
    return objects->url;
}

void *leat__objects_backend_user(const leat_objects *objects, void (*close)(void *user))
{
    return objects->backend.close == close ? objects->user : NULL;
}

static leat_error *store(leat_objects *objects, const char *name, leat_bytes content, bool *created)
{
    leat_error *error = admit(objects, name);
    if (!content.data) content = LEAT_LITERAL("");
    if (!error) error = objects->backend.put(name, content, created, objects->user);
    return about(error, "writing", objects, name);
}

leat_error *leat_objects_put(leat_objects *objects, const char *name, leat_bytes content)
{
    return store(objects, name, content, NULL);
}

leat_error *leat_objects_create(leat_objects *objects, const char *name, leat_bytes content,
                                bool *created)
{
    bool won = false;
    leat_error *error = store(objects, name, content, &won);
    if (!error) *created = won;
    return error;
}

leat_error *leat_objects_get(leat_objects *objects, const char *name, uint64_t offset,
                             uint64_t size, leat_buf *out)
{
    size_t before = out->size;
    leat_error *error = admit(objects, name);
    if (!error) error = objects->backend.get(name, offset, size, out, objects->user);
    if (!error && out->failed) error = leat_error_no_memory();
    if (error) out->size = before;
    return about(error, "reading", objects, name);
}

static leat_error *copy(const leat_objects *objects, const char *from, const char *to)
{
    const leat_objects_backend *backend = &objects->backend;
    bool same = strcmp(from, to) == 0;
    if (backend->copy && !same) return backend->copy(from, to, objects->user);
    leat_buf content = {0};
    leat_error *error = backend->get(from, 0, same ? 1 : LEAT_TO_END, &content, objects->user);
    if (!error && content.failed) error = leat_error_no_memory();
    if (!error && !same) error = backend->put(to, leat_buf_bytes(&content), NULL, objects->user);
    leat_buf_free(&content);
    return error;
}

leat_error *leat_objects_copy(leat_objects *objects, const char *from, const char *to)
{
    leat_error *error = admit(objects, to);
    if (error) return about(error, "writing", objects, to);
    if (!(error = admit(objects, from)))
        error = leat_error_wrap(copy(objects, from, to), "to %s", to);
    return about(error, "copying", objects, from);
}

leat_error *leat_objects_delete(leat_objects *objects, const char *name)
{
    leat_error *error = admit(objects, name);
    if (!error) error = objects->backend.remove(name, objects->user);
    return about(error, "deleting", objects, name);
}

typedef struct listing {
    leat_objects *objects;
    leat_object_visitor *visit;
    void *user;
    bool ended_by_visitor;
} listing;

static leat_error *pass_on(const char *name, uint64_t size, void *user)
{
    listing *list = user;
    if (atomic_load(&list->objects->interrupted)) return leat__objects_interrupted();
    leat_error *error = list->visit(name, size, list->user);
    list->ended_by_visitor = error != NULL;
    return error;
}

leat_error *leat_objects_list(leat_objects *objects, const char *prefix, leat_object_visitor *visit,
                              void *user)
{
    if (!prefix) prefix = "";
    listing list = {objects, visit, user, false};
    const char *fault = prefix_fault(prefix);
    leat_error *error;
    if (fault)
        error = leat_error_new(LEAT_ERR_ARGUMENT, "no name can have this prefix: %s", fault);
    else if (atomic_load(&objects->interrupted))
        error = leat__objects_interrupted();
    else
        error = objects->backend.list(prefix, pass_on, &list, objects->user);
    return list.ended_by_visitor ? error : about(error, "listing", objects, prefix);
}

void leat__objects_set_folder_lister(leat_objects *objects, leat__folder_lister *lister)
{
    objects->list_folders = lister;
}

leat_error *leat__objects_list_folders(leat_objects *objects, leat_object_visitor *visit,
                                       void *user)
{
    listing list = {objects, visit, user, false};
    leat_error *error = objects->list_folders
                            ? objects->list_folders(pass_on, &list, objects->user)
                            : leat_error_new(LEAT_ERR_ARGUMENT, "this storage has no folders");
    return list.ended_by_visitor ? error : about(error, "listing", objects, "");
}

leat_error *leat_upload_begin(leat_objects *objects, const char *name, leat_upload **out)
{
    leat_error *error = admit(objects, name);
    if (error) return about(error, "writing", objects, name);
    leat_upload *upload = calloc(1, sizeof *upload);
    if (!upload) return leat_error_no_memory();
    upload->objects = objects;
    if (!(upload->name = strdup(name)))
        error = leat_error_no_memory();
    else if (objects->backend.upload_begin)
        error = objects->backend.upload_begin(upload->name, &upload->inner, objects->user);
    if (error) {
        free(upload->name);
        free(upload);
        return about(error, "writing", objects, name);
    }
    *out = upload;
    return NULL;
}

static leat_error *may_go_on(leat_upload *upload)
{
    if (upload->finished) return leat_error_new(LEAT_ERR_ARGUMENT, "the upload has finished");
    if (upload->failure) return leat__error_copy(upload->failure);
    return atomic_load(&upload->objects->interrupted) ? leat__objects_interrupted() : NULL;
}

/* A piece may be half written, so the first error is final. */
static leat_error *remember(leat_upload *upload, leat_error *error)
{
    if (!upload->failure) upload->failure = leat__error_copy(error);
    return about(error, "writing", upload->objects, upload->name);
}

leat_error *leat_upload_write(leat_upload *upload, leat_bytes piece)
{
    const leat_objects_backend *backend = &upload->objects->backend;
    leat_error *error = may_go_on(upload);
    if (error || !piece.size) return remember(upload, error);
    if (backend->upload_write) return remember(upload, backend->upload_write(upload->inner, piece));
    leat_buf_append(&upload->gathered, piece);
    return remember(upload, upload->gathered.failed ? leat_error_no_memory() : NULL);
}

leat_error *leat_upload_finish(leat_upload *upload)
{
    const leat_objects *objects = upload->objects;
    leat_error *error = may_go_on(upload);
    if (error) return remember(upload, error);
    if (objects->backend.upload_finish)
        error = objects->backend.upload_finish(upload->inner);
    else
        error = objects->backend.put(upload->name, leat_buf_bytes(&upload->gathered), NULL,
                                     objects->user);
    upload->finished = !error;
    return remember(upload, error);
}

void leat_upload_close(leat_upload *upload)
{
    if (!upload) return;
    if (upload->objects->backend.upload_close) upload->objects->backend.upload_close(upload->inner);
    leat_error_free(upload->failure);
    leat_buf_free(&upload->gathered);
    free(upload->name);
    free(upload);
}
