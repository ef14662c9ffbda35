#include "cli/draw/attention.h"

#include <math.h>
#include <utf8proc.h>

enum { CELL = 20, LETTER = 8, GAP = 6, CAPTION = 28, CAPTION_WIDTH = 440, LONGEST_WORD = 24 };

/* `word` is printable UTF-8. Of that, XML forbids only U+FFFE and U+FFFF. */
static void put_xml_word(buffer *out, const char *word) {
    for (size_t letters = 0; *word && letters < LONGEST_WORD; letters++) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)word, -1, &code);
        if (code == '<' || code == '>' || code == '&')
            put_text(out, code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;");
        else if (code == 0xfffe || code == 0xffff)
            put_text(out, "?");
        else
            put_bytes(out, word, (size_t)length);
        word += length;
    }
    put_text(out, *word ? "...</text>\n" : "</text>\n");
}

static float weight_between(const attention_map *map, size_t query, size_t key) {
    const size_t first = map->layout.first_id;
    return map->weights[(first + query) * map->layout.tokens + first + key];
}

static void put_axes(buffer *out, const attention_map *map) {
    for (size_t i = 0; i < map->layout.id_count; i++) {
        const size_t baseline = i * CELL + CELL * 7 / 10;
        put_format(out, "<text x=\"-%d\" y=\"%zu\" text-anchor=\"end\">", GAP, baseline);
        put_xml_word(out, map->words[i]);
        put_format(out, "<text x=\"%d\" y=\"%zu\" transform=\"rotate(-90)\">", GAP, baseline);
        put_xml_word(out, map->words[i]);
    }
}

static void put_cells(buffer *out, const attention_map *map, float largest) {
    const size_t count = map->layout.id_count;
    put_format(out, "<g fill=\"#08306b\" transform=\"scale(%d)\" shape-rendering=\"crispEdges\">\n", CELL);
    for (size_t query = 0; query < count; query++)
        for (size_t key = 0; key < count; key++) {
            const long percent = largest > 0 ? lrintf(100 * weight_between(map, query, key) / largest) : 0;
            if (percent)
                put_format(
                    out, "<rect x=\"%zu\" y=\"%zu\" width=\"1\" height=\"1\" fill-opacity=\"%ld.%02ld\"/>\n",
                    key, query, percent / 100, percent % 100);
        }
    put_format(out, "</g>\n<rect width=\"%zu\" height=\"%zu\" fill=\"none\" stroke=\"#888\"/>\n",
               count * CELL, count * CELL);
}

void put_token_map(buffer *out, const attention_map *map) {
    const size_t count = map->layout.id_count;
    size_t letters = 0;
    float largest = 0;
    for (size_t query = 0; query < count; query++) {
        letters = size_max(letters, size_min(strlen(map->words[query]), LONGEST_WORD + 3));
        for (size_t key = 0; key < count; key++)
            largest = fmaxf(largest, weight_between(map, query, key));
    }
    const size_t margin = letters * LETTER + GAP + GAP, side = margin + count * CELL + GAP;
    put_format(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" font-family=\"monospace\" "
        "font-size=\"13\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
        "<g transform=\"translate(%zu %zu)\">\n",
        size_max(side, CAPTION_WIDTH), side + CAPTION, margin, margin);
    put_axes(out, map);
    put_cells(out, map, largest);
    put_format(out,
               "</g>\n<text x=\"%d\" y=\"%zu\" fill=\"#555\">Rows attend to columns. White is 0, darkest "
               "%.3f.</text>\n</svg>\n",
               GAP, side + CAPTION / 2, (double)largest);
}
