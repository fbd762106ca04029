/* Object storage that the application brings. */
#include <leat/objects.h>

#include "support.h"

static leat_error *own_put(const char *name, leat_bytes content, bool *created, void *user)
{
    if (created) *created = true;
    leat_buf_printf(user, "put %s %.*s;", name, LEAT_FORMAT(content));
    return NULL;
}

static leat_error *own_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                           void *user)
{
    (void)offset, (void)size, (void)user;
    leat_buf_append(out, leat_text(name));
    return leat_error_new(LEAT_ERR_IO, "torn");
}

static leat_error *own_remove(const char *name, void *user)
{
    leat_buf_printf(user, "remove %s;", name);
    return NULL;
}

static leat_error *own_list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                            void *user)
{
    (void)user;
    return visit(prefix, 1, visit_user);
}

static void own_close(void *user)
{
    leat_buf_printf(user, "close;");
}

static leat_error *note(const char *name, uint64_t size, void *user)
{
    leat_buf_printf(user, "%s=%d ", name, (int)size);
    return NULL;
}

Test(objects_backend, a_backend_of_ones_own_needs_four_calls)
{
    leat_buf text = {0};
    leat_objects *own = NULL;
    assert_error(leat_objects_new("own:", LEAT_OBJECTS_BACKEND(.close = own_close), &text, &own),
                 LEAT_ERR_ARGUMENT, "needs put");
    assert_ok(
        leat_objects_new("own://x",
                         LEAT_OBJECTS_BACKEND(.put = own_put, .get = own_get, .remove = own_remove,
                                              .list = own_list, .close = own_close),
                         &text, &own));
    leat_upload *upload = NULL;
    assert_ok(leat_upload_begin(own, "a", &upload));
    assert_ok(leat_upload_write(upload, LEAT_LITERAL("1")));
    assert_ok(leat_upload_write(upload, LEAT_LITERAL("2")));
    assert_ok(leat_upload_finish(upload));
    leat_upload_close(upload);
    assert_error(leat_objects_get(own, "b", 0, 1, &text), LEAT_ERR_IO, "reading own://x/b: torn");
    assert_ok(leat_objects_delete(own, "c"));
    assert_ok(leat_objects_list(own, "d", note, &text));
    leat_objects_close(own);
    assert_text(leat_buf_bytes(&text), "close;put a 12;remove c;d=1 close;");
    leat_buf_free(&text);
}
