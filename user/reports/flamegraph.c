// SPDX-License-Identifier: BSD-2-Clause
/* A flame graph as plain SVG: no script, so it is safe to open and shows wherever images do. */
#include <inttypes.h>

#include "jitsnoop/plugin.h"
#include "reports/call_tree.h"
#include "reports/report.h"

#define WIDTH 1200
#define MARGIN 10
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 16
#define TITLE_HEIGHT 30
#define CHARACTER_WIDTH 6.7 /* of a monospaced font of 11 pixels */
#define MIN_FRAME_WIDTH 0.1
#define MIN_LABEL_CHARACTERS 4
#define ELLIPSIS "\u2026"
#define NO_TIER_COLOUR "#d5d8dc"

struct legend_entry {
	const char *tier;
	const char *colour;
};

struct graph {
	FILE *out;
	uint64_t weight;
	bool is_of_waits;
	VEC(struct legend_entry) legend;
	int rows;
	int top; /* of the highest row */
};

static double width_of(const struct graph *graph, uint64_t weight)
{
	return GRAPH_WIDTH * ((double)weight / (double)graph->weight);
}

static const char *main_tier(const struct call_node *node)
{
	const struct tier_count *most = node->tiers.items;

	vec_for_each(count, &node->tiers)
		most = count->samples > most->samples ? count : most;
	return most ? most->tier : NULL;
}

static const struct legend_entry *find_entry(const struct graph *graph, const char *tier)
{
	vec_for_each(entry, &graph->legend) {
		if (!strcmp(entry->tier, tier))
			return entry;
	}
	return NULL;
}

static void measure(struct graph *graph, const struct call_node *node, int row)
{
	const char *tier = main_tier(node);

	if (width_of(graph, node->total[SIDE_CURRENT].weight) < MIN_FRAME_WIDTH)
		return;
	graph->rows = MAX(graph->rows, row + 1);
	if (tier && !find_entry(graph, tier))
		vec_add(&graph->legend)->tier = tier;
	for (const struct call_node *child = node->children; child; child = child->next)
		measure(graph, child, row + 1);
}

static const char *fixed_colour(const char *tier)
{
	if (!strcmp(tier, TIER_KERNEL))
		return "#f2a154";
	if (!strcmp(tier, TIER_NATIVE))
		return "#ee9b94";
	return strcmp(tier, JIT_TIER_INTERPRETER) ? NULL : "#f3dd7c";
}

static int compare_entries(const void *first, const void *second)
{
	const struct legend_entry *a = first, *b = second;
	int order = COMPARE(!!fixed_colour(a->tier), !!fixed_colour(b->tier));

	return order ?: strcmp(a->tier, b->tier);
}

/* Compiled code has the cool colours, and all else the warm ones. */
static void choose_colours(struct graph *graph)
{
	static const char *const cool[] = { "#b5e0a0", "#5fc08b", "#8ec5f0", "#c3b2ee",
					    "#7fdbd8", "#c2cf62", "#7f9fe0", "#dfa8dc" };

	vec_sort(&graph->legend, compare_entries);
	for (size_t i = 0; i < graph->legend.count; i++) {
		struct legend_entry *entry = &graph->legend.items[i];

		entry->colour = fixed_colour(entry->tier) ?: cool[i % ARRAY_SIZE(cool)];
	}
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !continues_character(*text);
	return count;
}

/* The text is clean already: it holds nothing that XML forbids. */
static void write_text(FILE *out, const char *text, size_t characters)
{
	for (; *text && (continues_character(*text) || characters--); text++) {
		if (*text == '<')
			fputs("&lt;", out);
		else if (*text == '>')
			fputs("&gt;", out);
		else if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
	}
}

/*
 * Of a qualified name the last part says most: more than the package, and than the parameters. A
 * name that is followed by other words, such as its file, is simply cut.
 */
static void write_label(FILE *out, const char *name, size_t room)
{
	const char *end = strchrnul(name + !!*name, '('), *start = end, *last = end;
	size_t characters = 0;

	if (count_characters(name) <= room) {
		write_text(out, name, room);
		return;
	}
	while (last > name && !strchr(".:", last[-1]))
		last--;
	if (!*end && strchr(name, ' '))
		last = name;
	while (start > name && characters < room - 1)
		characters += !continues_character(*--start);
	if (start >= last && start > name) {
		write_text(out, last, characters);
		fputs(start > last ? ELLIPSIS : "", out);
	} else {
		fputs(start > name ? ELLIPSIS : "", out);
		write_text(out, start, characters);
	}
}

static void write_tooltip(const struct graph *graph, const struct call_node *node, const char *name)
{
	fputs("<title>", graph->out);
	write_text(graph->out, name, SIZE_MAX);
	if (graph->is_of_waits)
		fprintf(graph->out, " (%.1f ms", (double)node->total[SIDE_CURRENT].weight / 1000);
	else
		fprintf(graph->out, " (%" PRIu64 " sample%s", node->total[SIDE_CURRENT].samples,
			node->total[SIDE_CURRENT].samples == 1 ? "" : "s");
	fprintf(graph->out, ", %.1f%%",
		width_of(graph, node->total[SIDE_CURRENT].weight) * 100 / GRAPH_WIDTH);
	vec_for_each(count, &node->tiers) {
		fputs(", ", graph->out);
		write_text(graph->out, count->tier, SIZE_MAX);
		if (node->tiers.count > 1)
			fprintf(graph->out, " %" PRIu64, count->samples);
	}
	fputs(")</title>", graph->out);
}

static void write_frames(const struct graph *graph, const struct call_node *node, int row,
			 uint64_t weight_before)
{
	double x = MARGIN + width_of(graph, weight_before),
	       width = width_of(graph, node->total[SIDE_CURRENT].weight);
	const char *name = node->key.name ?: "all", *tier = main_tier(node);
	int y = graph->top + (graph->rows - 1 - row) * ROW_HEIGHT;
	int room = (int)((width - 4) / CHARACTER_WIDTH);

	if (width < MIN_FRAME_WIDTH)
		return;
	fputs("<g>", graph->out);
	write_tooltip(graph, node, name);
	fprintf(graph->out, "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>",
		x, y, width, ROW_HEIGHT - 1,
		tier ? find_entry(graph, tier)->colour : NO_TIER_COLOUR);
	if (room >= MIN_LABEL_CHARACTERS) {
		fprintf(graph->out, "<text x=\"%.0f\" y=\"%d\">", x + 2, y + ROW_HEIGHT - 5);
		write_label(graph->out, name, room);
		fputs("</text>", graph->out);
	}
	fputs("</g>\n", graph->out);
	for (const struct call_node *child = node->children; child; child = child->next) {
		write_frames(graph, child, row + 1, weight_before);
		weight_before += child->total[SIDE_CURRENT].weight;
	}
}

/* Returns where it ends. With no stream it only measures. */
static int write_legend(const struct graph *graph, FILE *out)
{
	int x = MARGIN, y = TITLE_HEIGHT;

	vec_for_each(entry, &graph->legend) {
		int width = 32 + (int)(CHARACTER_WIDTH * (double)count_characters(entry->tier));

		if (x > MARGIN && x + width > WIDTH) {
			x = MARGIN;
			y += ROW_HEIGHT;
		}
		if (out) {
			fprintf(out,
				"<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">",
				x, y, entry->colour, x + 16, y + 10);
			write_text(out, entry->tier, SIZE_MAX);
			fputs("</text>\n", out);
		}
		x += width;
	}
	return y + ROW_HEIGHT;
}

static const char *describe_samples(const struct profile *profile)
{
	if (profile->unit == UNIT_WAIT_US)
		return "waits, weighted by their length";
	return profile->periods_differ ? "samples, weighted by their periods" : "samples";
}

void flamegraph__write(const struct profile *profile, FILE *out)
{
	const struct side_totals *totals = &profile->sides[SIDE_CURRENT];
	struct graph graph = { out, totals->weight, profile->unit == UNIT_WAIT_US };
	__cleanup(call_tree__free) struct call_tree tree = {};
	int height;

	call_tree__build(&tree, profile);
	if (graph.weight)
		measure(&graph, &tree.root, 0);
	choose_colours(&graph);
	graph.top = write_legend(&graph, NULL) + MARGIN;
	height = graph.top + graph.rows * ROW_HEIGHT + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.4}g:hover rect{stroke:#000}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"20\" font-size=\"14\">Flame graph of %" PRIu64 " %s</text>\n",
		WIDTH, height, WIDTH, height, MARGIN, totals->samples, describe_samples(profile));
	write_legend(&graph, out);
	if (graph.weight)
		write_frames(&graph, &tree.root, 0, 0);
	fputs("</svg>\n", out);
	vec_free(&graph.legend);
}
