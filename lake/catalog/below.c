#include "lake/catalog/below.h"

#include "base/url.h"
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct part {
    leat_objects *whole;
    char prefix[]; /* It ends with '/'. */
} part;

typedef struct relay {
    size_t skipped;
    leat_object_visitor *visit;
    void *user;
} relay;

static leat_error *remove_object(const char *name, void *user)
{
    (void)name, (void)user;
    return leat_error_new(LEAT_ERR_DENIED, "it is open only for reading");
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *user)
{
    (void)content;
    if (created) *created = false;
    return remove_object(name, user);
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    const part *self = user;
    leat_buf path = {0};
    leat_buf_printf(&path, "%s%s", self->prefix, name);
    leat_error *error = path.failed ? leat_error_no_memory()
                                    : leat_objects_get(self->whole, path.data, offset, size, out);
    leat_buf_free(&path);
    return error;
}

static leat_error *pass_on(const char *name, uint64_t size, void *user)
{
    const relay *self = user;
    return self->visit(name + self->skipped, size, self->user);
}

static leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user)
{
    const part *self = user;
    relay onward = {strlen(self->prefix), visit, visit_user};
    leat_buf path = {0};
    leat_buf_printf(&path, "%s%s", self->prefix, prefix);
    leat_error *error = path.failed ? leat_error_no_memory()
                                    : leat_objects_list(self->whole, path.data, pass_on, &onward);
    leat_buf_free(&path);
    return error;
}

/* A folder's URL has escapes, and S3's has none. */
static void put_url(leat_buf *out, const char *root, const char *folder)
{
    leat_buf_printf(out, "%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/");
    if (strncasecmp(root, "file:", 5) == 0)
        leat__percent_encode(leat_text(folder), "/=", out);
    else
        leat_buf_printf(out, "%s", folder);
}

leat_error *leat__objects_below(leat_objects *whole, const char *folder, leat_objects **out)
{
    size_t size = strlen(folder) + sizeof "/";
    leat_buf url = {0};
    put_url(&url, leat_objects_url(whole), folder);
    part *self = url.failed ? NULL : malloc(sizeof *self + size);
    if (self) {
        self->whole = whole;
        snprintf(self->prefix, size, "%s/", folder);
    }
    const leat_objects_backend *backend =
        LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = remove_object, .list = list,
                             .close = free);
    leat_error *error =
        self ? leat_objects_new(url.data, backend, self, out) : leat_error_no_memory();
    leat_buf_free(&url);
    return error;
}
