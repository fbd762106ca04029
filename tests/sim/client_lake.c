/* A lake table's folder as one process reaches it. It fails as the archive does, and has no
 * `interrupt`, so a zombie goes on for as long as it can. Traps know its calls as "lake_read" and
 * "lake_write", or "lake_cluster" for a write to or from a clustering's workshop, and
 * "lake_look" for a read in leat's private folder, such as a look for erasures. */
#include "base/text.h"
#include "lake.h"
#include "lake/sink/sink.h"
#include "lake/upkeep/workshop.h"
#include <stdio.h>

#define BACKEND memory_objects_backend
#define PAGE_NAMES 24

static memory_objects *objects_of(void *client)
{
    return &((sim_client *)client)->network->lake;
}

static const char *write_call(const char *name)
{
    return leat__starts_with(name, LEAT__WORKSHOPS_FOLDER) ? "lake_cluster" : "lake_write";
}

static const char *read_call(const char *name)
{
    return leat__starts_with(name, LEAT__PRIVATE_FOLDER) ? "lake_look" : "lake_read";
}

static leat_error *put(const char *name, leat_bytes content, bool *created, void *user)
{
    if (!client_request_object(user, write_call(name))) return client_unavailable();
    sim_note("%s puts %s", ((sim_client *)user)->name, name);
    sim_must(BACKEND.put(name, content, created, objects_of(user)));
    lake_audit_write(name, NULL);
    return client_object_reply(user, NULL);
}

static leat_error *copy(const char *from, const char *to, void *user)
{
    if (!client_request_object(user, write_call(from))) return client_unavailable();
    sim_note("%s copies %s to %s", ((sim_client *)user)->name, from, to);
    leat_error *error = BACKEND.copy(from, to, objects_of(user));
    if (!error) lake_audit_write(to, from);
    return client_object_reply(user, error);
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    if (!client_request_object(user, read_call(name))) return client_unavailable();
    return client_object_reply(user, BACKEND.get(name, offset, size, out, objects_of(user)));
}

static leat_error *remove_object(const char *name, void *user)
{
    if (!client_request_object(user, "lake_write")) return client_unavailable();
    sim_note("%s deletes %s", ((sim_client *)user)->name, name);
    sim_must(BACKEND.remove(name, objects_of(user)));
    lake_audit_removal(name);
    return client_object_reply(user, NULL);
}

/* Each page is a request, so a listing is no snapshot. */
static leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                        void *user)
{
    char last[256] = "";
    leat_error *error = NULL;
    for (size_t names = PAGE_NAMES; names == PAGE_NAMES && !error;) {
        if (!client_request_object(user, read_call(prefix))) return client_unavailable();
        names = 0;
        for (const memory_object *at = objects_of(user)->first; at && names < PAGE_NAMES && !error;
             at = at->next) {
            if (!leat__starts_with(at->name, prefix) || strcmp(at->name, last) <= 0) continue;
            (void)snprintf(last, sizeof last, "%s", at->name);
            error = visit(at->name, at->content.size, visit_user);
            names++;
        }
        error = client_object_reply(user, error);
    }
    return error;
}

leat_objects *client_lake(sim_client *client)
{
    leat_objects *table = NULL;
    sim_must(leat_objects_new("sim://lake",
                              LEAT_OBJECTS_BACKEND(.put = put, .get = get, .remove = remove_object,
                                                   .list = list, .copy = copy),
                              client, &table));
    return table;
}
