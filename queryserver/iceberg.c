/* Starting and stopping a catalog. Each lake has threads of its own, and a share of the
 * connections, so one whose storage hangs holds up no request for another. */
#include "queryserver/iceberg_routes.h"

#include "base/text.h"
#include "runtime/system.h"
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_LAKES = 256,
    MOST_NAME_BYTES = 200
};

/* Engines split a namespace at '.', and some fold its case. */
static leat_error *check_name(const leat__catalog_lake *lakes, size_t index)
{
    const char *name = lakes[index].name;
    size_t size = 0;
    for (char byte; (byte = leat__to_lower(name[size])); size++)
        if (!leat__is_digit(byte) && (byte < 'a' || byte > 'z') && !strchr("_-", byte)) break;
    if (!size || name[size] || size > MOST_NAME_BYTES)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "'%.300s' cannot be the name of a lake", name),
            "use 1 to %d letters, digits, '_' and '-'", MOST_NAME_BYTES);
    for (size_t i = 0; i < index; i++)
        if (strcasecmp(lakes[i].name, name) == 0)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_SETTING, "two lakes are called '%s'", name),
                "give each a name of its own, which differs in more than case");
    return NULL;
}

static int compare_namespaces(const void *a, const void *b)
{
    return strcmp(((const leat__namespace *)a)->name, ((const leat__namespace *)b)->name);
}

static leat_error *open_lakes(leat__catalog *catalog, const leat_settings *settings,
                              const leat__catalog_lake *lakes)
{
    size_t share = (size_t)leat_settings_get_int(settings, "http.max.connections") / catalog->count;
    for (size_t i = 0; i < catalog->count; i++) {
        leat__namespace *space = &catalog->namespaces[i];
        space->name = lakes[i].name;
        leat_error *error = check_name(lakes, i);
        if (error) return error;
        if ((error = leat__shelf_open(lakes[i].url, &space->shelf)) ||
            (error = leat__errands_open(&catalog->platform, "leat-lake", share ? share : 1,
                                        &space->errands)))
            return leat_error_wrap(error, "the lake '%s'", space->name);
    }
    qsort(catalog->namespaces, catalog->count, sizeof *catalog->namespaces, compare_namespaces);
    return NULL;
}

leat_error *leat__catalog_start(const leat_settings *settings, leat__log log,
                                const leat__catalog_lake *lakes, size_t count, leat__catalog **out)
{
    if (!count || count > MOST_LAKES)
        return leat_error_new(LEAT_ERR_SETTING, "a catalog has 1 to %d lakes", MOST_LAKES);
    leat__catalog *catalog = calloc(1, sizeof *catalog + count * sizeof *catalog->namespaces);
    if (!catalog) return leat_error_no_memory();
    leat_server *server = &catalog->server;
    leat__system_install(&catalog->platform);
    leat__catalog_routes_install(&server->service);
    server->service.catalog = catalog;
    catalog->log = log;
    catalog->count = count;
    leat_error *error =
        leat__server_listen(server, settings, &catalog->platform, &catalog->log, LEAT__SCOPE_READ);
    if (!error) error = open_lakes(catalog, settings, lakes);
    if (!error) error = leat__server_serve(server, settings);
    if (error)
        leat__catalog_stop(catalog);
    else
        *out = catalog;
    return error;
}

const char *leat__catalog_url(const leat__catalog *catalog)
{
    return leat_server_url(&catalog->server);
}

void leat__catalog_stop(leat__catalog *catalog)
{
    if (!catalog) return;
    leat__server_refuse(&catalog->server);
    for (size_t i = 0; i < catalog->count; i++)
        leat__shelf_interrupt(catalog->namespaces[i].shelf);
    for (size_t i = 0; i < catalog->count; i++)
        leat__errands_stop(catalog->namespaces[i].errands);
    leat__server_hang_up(&catalog->server);
    for (size_t i = 0; i < catalog->count; i++) {
        leat__errands_free(catalog->namespaces[i].errands);
        leat__shelf_close(catalog->namespaces[i].shelf);
    }
    leat__server_release(&catalog->server);
    free(catalog);
}
