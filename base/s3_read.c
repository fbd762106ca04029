/* GetObject and ListObjectsV2. */
#include "base/http.h"
#include "base/objects.h"
#include "base/s3.h"
#include "base/text.h"
#include "base/url.h"
#include <inttypes.h>
#include <stdio.h>

enum {
    HTTP_PARTIAL = 206,
    HTTP_BEYOND_END = 416
};

/* No object is this large, and servers read a range's numbers as signed. */
#define FAR_BYTES ((uint64_t)1 << 62)

/* Whether "bytes FIRST-LAST/TOTAL" tells of the `received` bytes that were asked for. */
static bool is_range(leat_bytes header, uint64_t offset, uint64_t size, size_t received)
{
    int64_t first, last, total;
    leat__next_field(&header, ' ');
    if (!leat__whole_number(leat__next_field(&header, '-'), &first) ||
        !leat__whole_number(leat__next_field(&header, '/'), &last))
        return false;
    bool reaches_end = !leat__whole_number(header, &total) || last + 1 == total;
    return (uint64_t)first == offset && (uint64_t)(last - first + 1) == received &&
           (received >= size || reaches_end);
}

/* Leaves only what was asked for behind `start`. */
static leat_error *fit(const leat__exchange *answer, uint64_t offset, uint64_t size, leat_buf *out,
                       size_t start)
{
    size_t received = out->size - start;
    if (answer->status == HTTP_PARTIAL) {
        leat_bytes range = leat__http_header_in(&answer->headers, "Content-Range");
        if (received && !is_range(range, offset, size, received))
            return leat_error_new(LEAT_ERR_IO, "the server sent other bytes than were asked for");
    } else if (offset && received) { /* A server is free to ignore the range. */
        received = offset < received ? received - (size_t)offset : 0;
        memmove(out->data + start, out->data + out->size - received, received);
    }
    out->size = start + (received < size ? received : (size_t)size);
    return NULL;
}

leat_error *leat__s3_get(const char *name, uint64_t offset, uint64_t size, leat_buf *out,
                         void *user)
{
    if (offset > FAR_BYTES) offset = FAR_BYTES;
    char range[64];
    /* No range is empty, so a byte is read to learn whether the object exists. */
    if (size < FAR_BYTES)
        snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-%" PRIu64, offset,
                 offset + (size ? size - 1 : 0));
    else
        snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-", offset);
    leat__s3_request request = {.method = "GET",
                                .name = name,
                                .lines = {offset || size < FAR_BYTES ? range : NULL},
                                .sink = out,
                                .expected_status = HTTP_BEYOND_END};
    size_t start = out->size;
    leat_error *error = leat__s3_send(user, &request);
    if (!error) error = fit(&request.exchange, offset, size, out, start);
    leat__s3_release(&request);
    return error;
}

static leat_error *bad_listing(const char *fault)
{
    return leat_error_new(LEAT_ERR_IO, "the server's listing %s", fault);
}

static leat_error *visit_page(const leat__xml *page, const char *prefix, bool folders,
                              leat_arena *arena, leat_object_visitor *visit, void *user,
                              const char **token)
{
    bool is_encoded = strcmp(leat__xml_text(page, "EncodingType"), "url") == 0;
    for (const leat__xml *item = page->first; item; item = item->next) {
        if (strcmp(item->name, folders ? "CommonPrefixes" : "Contents") != 0) continue;
        leat_bytes key = leat_text(leat__xml_text(item, folders ? "Prefix" : "Key"));
        if (is_encoded) key = leat__percent_decode(arena, key, true);
        if (arena->failed) return leat_error_no_memory();
        int64_t size = 0;
        if (!key.size ||
            !(folders || leat__whole_number(leat_text(leat__xml_text(item, "Size")), &size)))
            return bad_listing("has an entry without a proper key or size");
        if (!leat__starts_with(key.data, prefix)) return bad_listing("has a key of another prefix");
        /* Keys that no call here could name, such as the "folder/" that a console makes. */
        const char *name = (const char *)key.data + strlen(prefix);
        if (strlen(key.data) != key.size) continue;
        if (folders) name = leat_arena_printf(arena, "%.*s", (int)strcspn(name, "/"), name).data;
        if (!name) return leat_error_no_memory();
        if (leat__object_name_fault(leat_text(name))) continue;
        leat_error *error = visit(name, (uint64_t)size, user);
        if (error) return error;
    }
    bool has_more = strcmp(leat__xml_text(page, "IsTruncated"), "true") == 0;
    *token = has_more ? leat__xml_text(page, "NextContinuationToken") : NULL;
    return *token && !**token ? bad_listing("stops short, with no token to go on from") : NULL;
}

leat_error *leat__s3_visit_page(const leat__xml *page, const char *prefix, leat_arena *arena,
                                leat_object_visitor *visit, void *user, const char **token)
{
    return visit_page(page, prefix, false, arena, visit, user, token);
}

/* Replaces `token` with the next page's, which is empty after the last. */
static leat_error *list_page(leat__s3 *s3, const char *prefix, bool folders, leat_buf *token,
                             leat_object_visitor *visit, void *user)
{
    leat__s3_request request = {.method = "GET", .document = "ListBucketResult"};
    if (token->size) leat__s3_parameter(&request.query, "continuation-token", token->data);
    if (folders) leat__s3_parameter(&request.query, "delimiter", "/");
    leat__s3_parameter(&request.query, "encoding-type", "url");
    leat__s3_parameter(&request.query, "list-type", "2");
    leat__s3_parameter(&request.query, "prefix", s3->place.prefix);
    leat__percent_encode(leat_text(prefix), "", &request.query);

    const char *next = NULL;
    leat_error *error = leat__s3_send(s3, &request);
    if (!error)
        error =
            visit_page(request.root, s3->place.prefix, folders, &request.arena, visit, user, &next);
    if (!error && next && token->size && strcmp(next, token->data) == 0)
        error = bad_listing("gives the same page again");
    leat_buf_clear(token);
    if (next) leat_buf_printf(token, "%s", next);
    leat__s3_release(&request);
    return !error && token->failed ? leat_error_no_memory() : error;
}

static leat_error *list_pages(leat__s3 *s3, const char *prefix, bool folders,
                              leat_object_visitor *visit, void *user)
{
    leat_buf token = {0};
    leat_error *error;
    do
        error = list_page(s3, prefix, folders, &token, visit, user);
    while (!error && token.size);
    leat_buf_free(&token);
    return error;
}

leat_error *leat__s3_list(const char *prefix, leat_object_visitor *visit, void *visit_user,
                          void *user)
{
    return list_pages(user, prefix, false, visit, visit_user);
}

leat_error *leat__s3_list_folders(leat_object_visitor *visit, void *visit_user, void *user)
{
    return list_pages(user, "", true, visit, visit_user);
}
