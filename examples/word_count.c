/* Counts the words on the topic `lines`, in the store `counts` and on the topic `word-counts`.
 *
 *     word_count run
 *     curl -L http://127.0.0.1:7070/v1/stores/counts/keys/hello */
#include <ctype.h>
#include <leat/leat.h>

/* Bytes outside ASCII count as letters, which keeps words in UTF-8 whole. */
static bool is_letter(unsigned char byte)
{
    return isalnum(byte) || byte >= 0x80;
}

/* Forwards one record for each word, with the word in lower case as its key. */
static void split_words(leat_context *context, const leat_record *line, void *user)
{
    (void)user;
    const unsigned char *text = line->value.data;
    unsigned char *word = leat_arena_alloc(leat_scratch(context), line->value.size + 1);

    for (size_t at = 0; word && at < line->value.size; at++) {
        size_t size = 0;
        while (at < line->value.size && is_letter(text[at]))
            word[size++] = (unsigned char)tolower(text[at++]);
        if (size == 0) continue;
        leat_record record = {{word, size}, LEAT_LITERAL(""), line->timestamp_ms, NULL, 0};
        leat_forward(context, &record);
    }
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("word-count");
    leat_stream *lines = leat_source(topology, "lines", LEAT_SOURCE(.value = leat_serde_string()));
    leat_stream *words = leat_flat_map(lines, split_words, NULL);
    leat_table *counts = leat_count(words, "counts", NULL);
    leat_sink(leat_changes(counts), "word-counts", NULL);
    return leat_main(topology, argc, argv, NULL);
}
