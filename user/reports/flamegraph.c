// SPDX-License-Identifier: BSD-2-Clause
/* A flame graph as plain SVG: no script, so it is safe to open and shows wherever images do. */
#include <inttypes.h>

#include "jitsnoop/plugin.h"
#include "reports/call_tree.h"
#include "reports/report.h"
#include "reports/short_names.h"

#define WIDTH 1200
#define MARGIN 10
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 16
#define TITLE_HEIGHT 30
#define CHARACTER_WIDTH 6.7 /* of a monospaced font of 11 pixels */
#define MIN_FRAME_WIDTH 0.1
#define MIN_LABEL_CHARACTERS 4
#define NO_TIER_COLOUR "#d5d8dc"

struct colour {
	char text[sizeof("#rrggbb")];
};

struct legend_entry {
	const char *text; /* a tier, or a change */
	struct colour colour;
};

struct graph {
	FILE *out;
	const struct profile *profile;
	VEC(struct legend_entry) legend;
	int rows;
	int top; /* of the highest row */
};

static double share_of(const struct graph *graph, const struct call_node *node, enum side side)
{
	return (double)node->total[side].weight / (double)(graph->profile->sides[side].weight ?: 1);
}

/* In a comparison it is the mean of the two shares, so that what has vanished still shows. */
static double width_of(const struct graph *graph, const struct call_node *node)
{
	double shares = share_of(graph, node, SIDE_CURRENT) + share_of(graph, node, SIDE_BASELINE);

	return GRAPH_WIDTH * shares / (1 + profile__has_baseline(graph->profile));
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
		if (!strcmp(entry->text, tier))
			return entry;
	}
	return NULL;
}

static void measure(struct graph *graph, const struct call_node *node, int row)
{
	const char *tier = main_tier(node);

	if (width_of(graph, node) < MIN_FRAME_WIDTH)
		return;
	graph->rows = MAX(graph->rows, row + 1);
	if (tier && !find_entry(graph, tier))
		vec_add(&graph->legend)->text = tier;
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
	int order = COMPARE(!!fixed_colour(a->text), !!fixed_colour(b->text));

	return order ?: strcmp(a->text, b->text);
}

/* Compiled code has the cool colours, and all else the warm ones. */
static void list_tiers(struct graph *graph)
{
	static const char *const cool[] = { "#b5e0a0", "#5fc08b", "#8ec5f0", "#c3b2ee",
					    "#7fdbd8", "#c2cf62", "#7f9fe0", "#dfa8dc" };

	vec_sort(&graph->legend, compare_entries);
	for (size_t i = 0; i < graph->legend.count; i++) {
		struct legend_entry *entry = &graph->legend.items[i];

		snprintf(entry->colour.text, sizeof(entry->colour.text), "%s",
			 fixed_colour(entry->text) ?: cool[i % ARRAY_SIZE(cool)]);
	}
}

/* From grey for the same share, to full red for what is new and full blue for what is gone. */
static struct colour colour_of_change(double before, double after)
{
	static const int same[] = { 230, 230, 230 }, new[] = { 244, 100, 86 },
			 gone[] = { 92, 152, 244 };
	double change = (after - before) / (after + before), size = MAX(change, -change);
	const int *full = change > 0 ? new : gone;
	struct colour colour;
	uint8_t rgb[3];

	for (size_t i = 0; i < ARRAY_SIZE(rgb); i++)
		rgb[i] = (uint8_t)(same[i] + size * (full[i] - same[i]) + 0.25);
	snprintf(colour.text, sizeof(colour.text), "#%02x%02x%02x", rgb[0], rgb[1], rgb[2]);
	return colour;
}

static void list_changes(struct graph *graph)
{
	static const struct {
		const char *text;
		double before, after;
	} changes[] = {
		{ "gone", 1, 0 },     { "half the share", 2, 1 },
		{ "the same", 1, 1 }, { "twice the share", 1, 2 },
		{ "new", 0, 1 },
	};

	graph->legend.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		*vec_add(&graph->legend) = (struct legend_entry){
			changes[i].text, colour_of_change(changes[i].before, changes[i].after)
		};
}

static struct colour colour_of(const struct graph *graph, const struct call_node *node)
{
	const char *tier = main_tier(node);

	if (profile__has_baseline(graph->profile))
		return colour_of_change(share_of(graph, node, SIDE_BASELINE),
					share_of(graph, node, SIDE_CURRENT));
	return tier ? find_entry(graph, tier)->colour : (struct colour){ NO_TIER_COLOUR };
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

static bool has_owner(const char *member, const char *bare)
{
	ssize_t length = (ssize_t)(strlen(member) - strlen(bare));

	return length > 0 && !strcmp(member + length, bare) && strchr(".:", member[length - 1]);
}

static void write_label(FILE *out, const char *name, size_t room)
{
	__cleanup(short_names__free) struct short_names names = short_names__of(name);
	const char *member = names.forms[FORM_MEMBER], *bare = names.forms[FORM_BARE];
	size_t length = count_characters(member);

	if (count_characters(names.forms[FORM_QUALIFIED]) <= room) {
		write_text(out, names.forms[FORM_QUALIFIED], room);
	} else if (length <= room) {
		write_text(out, member, room);
	} else if (count_characters(bare) > room) {
		write_text(out, bare, room - 1);
		fputs(ELLIPSIS, out);
	} else if (count_characters(bare) + MIN_OWNER_CHARACTERS < room &&
		   has_owner(member, bare)) {
		while (length >= room)
			length -= !continues_character(*++member);
		fputs(ELLIPSIS, out);
		write_text(out, member, room);
	} else {
		write_text(out, bare, room);
	}
}

static void write_amount(const struct graph *graph, const struct call_node *node, enum side side)
{
	struct call_amount total = node->total[side];

	if (graph->profile->unit == UNIT_WAIT_US)
		fprintf(graph->out, "%.1f ms", (double)total.weight / 1000);
	else
		fprintf(graph->out, "%" PRIu64 " sample%s", total.samples,
			total.samples == 1 ? "" : "s");
	fprintf(graph->out, ", %.1f%%", 100 * share_of(graph, node, side));
}

static void write_tooltip(const struct graph *graph, const struct call_node *node, const char *name)
{
	fputs("<title>", graph->out);
	write_text(graph->out, name, SIZE_MAX);
	fputs(" (", graph->out);
	if (profile__has_baseline(graph->profile)) {
		fprintf(graph->out, "%+.1f%%; before ",
			100 * (share_of(graph, node, SIDE_CURRENT) -
			       share_of(graph, node, SIDE_BASELINE)));
		write_amount(graph, node, SIDE_BASELINE);
		fputs("; after ", graph->out);
	}
	write_amount(graph, node, SIDE_CURRENT);
	vec_for_each(count, &node->tiers) {
		fputs(", ", graph->out);
		write_text(graph->out, count->tier, SIZE_MAX);
		if (node->tiers.count > 1)
			fprintf(graph->out, " %" PRIu64, count->samples);
	}
	fputs(")</title>", graph->out);
}

static void write_frames(const struct graph *graph, const struct call_node *node, int row, double x)
{
	double width = width_of(graph, node);
	const char *name = node->key.name ?: "all";
	int y = graph->top + (graph->rows - 1 - row) * ROW_HEIGHT;
	int room = (int)((width - 4) / CHARACTER_WIDTH);

	if (width < MIN_FRAME_WIDTH)
		return;
	fputs("<g>", graph->out);
	write_tooltip(graph, node, name);
	fprintf(graph->out, "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>",
		x, y, width, ROW_HEIGHT - 1, colour_of(graph, node).text);
	if (room >= MIN_LABEL_CHARACTERS) {
		fprintf(graph->out, "<text x=\"%.0f\" y=\"%d\">", x + 2, y + ROW_HEIGHT - 5);
		write_label(graph->out, name, room);
		fputs("</text>", graph->out);
	}
	fputs("</g>\n", graph->out);
	for (const struct call_node *child = node->children; child; child = child->next) {
		write_frames(graph, child, row + 1, x);
		x += width_of(graph, child);
	}
}

/* Returns where it ends. With no stream it only measures. */
static int write_legend(const struct graph *graph, FILE *out)
{
	int x = MARGIN, y = TITLE_HEIGHT;

	vec_for_each(entry, &graph->legend) {
		int width = 32 + (int)(CHARACTER_WIDTH * (double)count_characters(entry->text));

		if (x > MARGIN && x + width > WIDTH) {
			x = MARGIN;
			y += ROW_HEIGHT;
		}
		if (out) {
			fprintf(out,
				"<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" fill=\"%s\"/><text x=\"%d\" y=\"%d\">",
				x, y, entry->colour.text, x + 16, y + 10);
			write_text(out, entry->text, SIZE_MAX);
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
	struct graph graph = { out, profile };
	__cleanup(call_tree__free) struct call_tree tree = {};
	int height;

	call_tree__build(&tree, profile);
	measure(&graph, &tree.root, 0);
	if (profile__has_baseline(profile))
		list_changes(&graph);
	else
		list_tiers(&graph);
	graph.top = write_legend(&graph, NULL) + MARGIN;
	height = graph.top + graph.rows * ROW_HEIGHT + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.4}g:hover rect{stroke:#000}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"20\" font-size=\"14\">Flame graph of %" PRIu64 " %s",
		WIDTH, height, WIDTH, height, MARGIN, totals->samples, describe_samples(profile));
	if (profile__has_baseline(profile))
		fprintf(out,
			" against a baseline of %" PRIu64
			". A width is the mean of the two shares.",
			profile->sides[SIDE_BASELINE].samples);
	fputs("</text>\n", out);
	write_legend(&graph, out);
	write_frames(&graph, &tree.root, 0, MARGIN);
	fputs("</svg>\n", out);
	vec_free(&graph.legend);
}
