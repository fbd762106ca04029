#include "faults_support.h"

#include "tests/sim/memory_objects.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/unit/base/support.h"

static leat_error *unavailable(void)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the storage is down");
}

/* False if the request is lost. */
static bool arrives(victim *who)
{
    faulty_storage *storage = who->storage;
    who->requests++;
    if (who->countdown-- != 0) return true;
    if (storage->fault != SLEEP) return storage->fault == LOSE_REPLY;
    storage->watching = false;
    storage->meanwhile();
    storage->watch();
    return storage->watching = true;
}

static leat_error *reply(const victim *who, leat_error *error, bool changed)
{
    if (changed && who->storage->watching) who->storage->watch();
    if (who->countdown != -1 || who->storage->fault != LOSE_REPLY) return error;
    leat_error_free(error);
    return unavailable();
}

static memory_objects *objects_of(const victim *who)
{
    return &who->storage->objects;
}

static leat_error *faulty_put(const char *name, leat_bytes content, bool *created, void *who)
{
    if (!arrives(who)) return unavailable();
    leat_error *error = BACKEND.put(name, content, created, objects_of(who));
    if (!error && memory_objects_find(objects_of(who), name)->content.failed) {
        assert_ok(BACKEND.remove(name, objects_of(who)));
        return leat_error_no_memory();
    }
    return reply(who, error, true);
}

static leat_error *faulty_copy(const char *from, const char *to, void *who)
{
    if (!arrives(who)) return unavailable();
    return reply(who, BACKEND.copy(from, to, objects_of(who)), true);
}

static leat_error *faulty_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                              void *who)
{
    if (!arrives(who)) return unavailable();
    leat_error *error = BACKEND.get(name, offset, size, out, objects_of(who));
    if (!error && out->failed) error = leat_error_no_memory();
    return reply(who, error, false);
}

static leat_error *faulty_remove(const char *name, void *who)
{
    if (!arrives(who)) return unavailable();
    return reply(who, BACKEND.remove(name, objects_of(who)), true);
}

static leat_error *faulty_list(const char *prefix, leat_object_visitor *visit, void *user,
                               void *who)
{
    if (!arrives(who)) return unavailable();
    return reply(who, BACKEND.list(prefix, visit, user, objects_of(who)), false);
}

const leat_objects_backend faulty_backend = {.struct_size = sizeof(leat_objects_backend),
                                             .put = faulty_put,
                                             .get = faulty_get,
                                             .remove = faulty_remove,
                                             .list = faulty_list,
                                             .copy = faulty_copy};

size_t count_objects(const faulty_storage *storage, const char *part)
{
    size_t count = 0;
    for (const memory_object *at = storage->objects.first; at; at = at->next)
        count += strstr(at->name, part) != NULL;
    return count;
}
