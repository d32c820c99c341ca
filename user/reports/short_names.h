/* SPDX-License-Identifier: BSD-2-Clause */
/* What a flame graph writes in a frame: the informative part of a name, for every runtime. */
#ifndef JITSNOOP_REPORTS_SHORT_NAMES_H
#define JITSNOOP_REPORTS_SHORT_NAMES_H

#define ELLIPSIS "\u2026"
#define MIN_OWNER_CHARACTERS 6

enum short_form {
	FORM_QUALIFIED, /* a.b.C.m, with no types; or the function and its file's own name */
	FORM_MEMBER, /* C.m */
	FORM_BARE, /* m */
	NR_SHORT_FORMS
};

/*
 * A frame shows the first form that fits. Before a bare name it adds the end of the owner's, after
 * an ellipsis, if there is room for MIN_OWNER_CHARACTERS. If no form fits, the last is cut short.
 */
struct short_names {
	char *forms[NR_SHORT_FORMS];
};

/* Takes what profile__label() gives. A name of no known syntax stays whole in every form. */
struct short_names short_names__of(const char *label);
void short_names__free(struct short_names *names);

#endif
