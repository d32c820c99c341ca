// SPDX-License-Identifier: BSD-2-Clause
/* Puts the page together from the files in page/, which are built into the program. */
#include "reports/html.h"

#include "reports/report.h"

#define INCLUDE(file) ".incbin \"user/reports/page/" file "\"\n"
#define EMBED(name, includes)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" includes ".byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT: it is a name */

EMBED(page_style, INCLUDE("page.css"));
EMBED(page_body, INCLUDE("page.html"));
/* clang-format off */
EMBED(page_script,
      INCLUDE("util.js")
      INCLUDE("address.js")
      INCLUDE("profile.js")
      INCLUDE("tree.js")
      INCLUDE("colours.js")
      INCLUDE("graph.js")
      INCLUDE("details.js")
      INCLUDE("table.js")
      INCLUDE("timeline.js")
      INCLUDE("activity.js")
      INCLUDE("filters.js")
      INCLUDE("live.js")
      INCLUDE("main.js"));
/* clang-format on */

/* The page loads nothing, and its script can make no markup from a string. */
#define POLICY                                                                        \
	"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " \
	"img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

static void write_page(const struct profile *profile, FILE *out)
{
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "%s\">\n"
		"<style>\n%s</style>\n%s",
		profile ? "" : "; connect-src 'self'", page_style, page_body);
	if (profile) {
		fputs("<script type=\"application/json\" id=\"data\">", out);
		html__write_data(profile, out);
		fputs("</script>\n", out);
	}
	fprintf(out, "<script>\n'use strict';\n%s</script>\n</html>\n", page_script);
}

void html__write_live(FILE *out)
{
	write_page(NULL, out);
}

void html__write(const struct profile *profile, FILE *out)
{
	write_page(profile, out);
}
