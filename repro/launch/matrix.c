#include "repro/launch/matrix.h"

#include "base/text.h"
#include "repro/launch/child.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define ROW_FORMAT "%-4s  %-12s  %-11s  "
#define LINE_BYTES 512

struct cell {
	enum epref_algorithm algorithm;
	enum epref_layout layout;
	const char *path_option; /* the third choice: --transport, --gin or --buffer */
	const char *path;
	bool is_high_throughput_only;
};

/* Makes a folder that holds no earlier run, whose dumps would enter the verdict. */
static bool make_folder(const struct request *request, const struct cell *cell, char *folder)
{
	for (unsigned attempt = 1;; attempt++) {
		int length = snprintf(folder, PATH_MAX, "%s/%s-%s-%s", request->out,
				      epref_algorithm__name(cell->algorithm),
				      epref_layout__name(cell->layout), cell->path);

		if (attempt > 1 && length < PATH_MAX)
			snprintf(folder + length, (size_t)(PATH_MAX - length), ".%u", attempt);
		if (mkdir(folder, 0700) == 0)
			return true;
		if (errno != EEXIST)
			return false;
	}
}

/* Prints the first line that begins with one of `prefixes`, without it. */
static bool print_line(FILE *text, const char *const *prefixes)
{
	char line[LINE_BYTES];

	rewind(text);
	while (fgets(line, sizeof(line), text)) {
		for (const char *const *prefix = prefixes; *prefix; prefix++) {
			if (strncmp(line, *prefix, strlen(*prefix)) != 0)
				continue;
			line[strcspn(line, "\n")] = '\0';
			text__print(stdout, line + strlen(*prefix));
			return true;
		}
	}
	return false;
}

static void print_verdict(const struct request *request, const char *folder)
{
	struct words command = { 0 };
	FILE *verdict = tmpfile();

	if (!verdict)
		return;
	words__add(&command, "%s/bin/eptrace", request->tree);
	words__add(&command, "analyze");
	words__add(&command, "--");
	words__add(&command, "%s", folder);
	child__run(&command, fileno(verdict));
	if (!print_line(verdict, (const char *const[]){ "Root cause: ", NULL }))
		print_line(verdict, (const char *const[]){ "", NULL });
	fclose(verdict);
}

static int run_cell(const struct request *request, const struct cell *cell, const char *folder,
		    FILE *log)
{
	struct words command = { 0 };

	words__add(&command, "%s/bin/eptrace-repro", request->tree);
	words__add_all(&command, &request->options);
	if (request->launcher)
		words__add(&command, "--launcher=%s", request->launcher);
	if (request->plan.ranks)
		words__add(&command, "--ranks=%u", request->plan.ranks);
	words__add(&command, "--algo=%s", epref_algorithm__name(cell->algorithm));
	words__add(&command, "--layout=%s", epref_layout__name(cell->layout));
	words__add(&command, "%s=%s", cell->path_option, cell->path);
	words__add(&command, "--out=%s", folder);
	return child__run(&command, fileno(log));
}

static enum repro_status try_cell(const struct request *request, const struct cell *cell)
{
	char folder[PATH_MAX], log_path[PATH_MAX + sizeof(".log")];
	FILE *log = NULL;

	printf(ROW_FORMAT, epref_algorithm__name(cell->algorithm), epref_layout__name(cell->layout),
	       cell->path);
	if (make_folder(request, cell, folder)) {
		snprintf(log_path, sizeof(log_path), "%s.log", folder);
		log = fopen(log_path, "w+e");
	}
	if (!log) {
		printf("not run: %s: %s\n", folder, strerror(errno));
		return REPRO_REFUSED;
	}

	int status = run_cell(request, cell, folder, log);

	if (status == REPRO_PASSED) {
		printf("works");
	} else if (status == REPRO_REFUSED || status < 0) {
		status = REPRO_REFUSED;
		printf("not run: ");
		print_line(log, (const char *const[]){ "eptrace-repro: ", "rank 0: ", NULL });
		remove(folder);
	} else {
		status = REPRO_FAILED;
		printf("FAILS: ");
		print_verdict(request, folder);
	}
	putchar('\n');
	fclose(log);
	return (enum repro_status)status;
}

static bool is_wanted(const struct plan *plan, const struct cell *cell)
{
	return plan__offers(plan->library, cell->algorithm, cell->layout) &&
	       (!cell->is_high_throughput_only || cell->algorithm == EPREF_HIGH_THROUGHPUT) &&
	       (!plan->algorithm || plan->algorithm == cell->algorithm) &&
	       (!plan->layout || plan->layout == cell->layout);
}

static void try_path(const struct request *request, struct cell cell, bool optional,
		     unsigned tally[])
{
	unsigned ran_before = tally[REPRO_PASSED] + tally[REPRO_FAILED];

	for (cell.algorithm = EPREF_LOW_LATENCY; epref_algorithm__name(cell.algorithm);
	     cell.algorithm++) {
		for (cell.layout = EPREF_EXPERT_MAJOR; epref_layout__name(cell.layout);
		     cell.layout++) {
			if (!is_wanted(&request->plan, &cell) || child__was_interrupted())
				continue;
			tally[try_cell(request, &cell)]++;
			/* Starting NCCL takes long, so one refusal of a GIN type stands for all. */
			if (optional && tally[REPRO_PASSED] + tally[REPRO_FAILED] == ran_before)
				return;
		}
	}
}

enum repro_status matrix__run(const struct request *request)
{
	const struct plan *plan = &request->plan;
	const struct {
		const char *option;
		const char *title;
		const char *const *names; /* NULL: the transports */
		unsigned chosen;
	} paths[] = {
		[LIBRARY_EPREF] = { "--transport", "transport", NULL, plan->transport },
		[LIBRARY_NCCL_EP] = { "--gin", "GIN type", plan_gin_names, plan->gin },
		[LIBRARY_DEEPEP] = { "--buffer", "buffer", plan_buffer_names, plan->buffer },
	}, *offered = &paths[plan->library];
	unsigned tally[REPRO_REFUSED + 1] = { 0 };
	struct cell cell = { .path_option = offered->option };

	printf(ROW_FORMAT "result\n", "algo", "layout", offered->title);
	for (unsigned path = 0;; path++) {
		cell.path = offered->names ? offered->names[path] : epref_transport__name(path);
		if (!cell.path)
			break;
		cell.is_high_throughput_only =
			plan->library == LIBRARY_DEEPEP && path == BUFFER_ELASTIC;
		if (!request__has(request, cell.path_option) || path == offered->chosen)
			try_path(request, cell,
				 plan->library == LIBRARY_NCCL_EP && path != GIN_DEFAULT, tally);
	}
	printf("%u work, %u fail, %u not run. Dumps and logs are in %s.\n", tally[REPRO_PASSED],
	       tally[REPRO_FAILED], tally[REPRO_REFUSED], request->out);
	if (tally[REPRO_FAILED] || child__was_interrupted())
		return REPRO_FAILED;
	return tally[REPRO_PASSED] ? REPRO_PASSED : REPRO_REFUSED;
}
