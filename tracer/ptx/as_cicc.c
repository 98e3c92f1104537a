#include "tracer/adapter/struct_layout.h"
#include "tracer/ptx/jit.h"
#include "tracer/ptx/kit.h"
#include "tracer/ptx/splice.h"
#include "tracer/ptx/wrapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One module on its way from cicc to ptxas. */
struct rewrite {
	const char *work_folder;
	struct ptx_kit kit;
	struct text_file source;
	struct text_file file;
	struct ptx_module module;
	struct ptx_plan plan;
	struct text_file probes_file;
	struct ptx_module probes;
	struct error_text error;
};

/* nvcc may run several of us at once. */
static struct ptx_path own_file(const struct rewrite *rewrite, const char *suffix)
{
	char name[32];

	(void)snprintf(name, sizeof(name), "%d.%s", getpid(), suffix);
	return ptx_path__join(rewrite->work_folder, name);
}

static int close_written(FILE *out, const char *path, struct error_text *error)
{
	bool failed = !out || ferror(out);

	if ((out && fclose(out) != 0) || failed)
		return error_text__set(error, "cannot write %s: %s", path, strerror(errno));
	return 0;
}

static int report_compile_error(const char *log_path, struct error_text *error)
{
	struct span line = span__of("");
	struct text_file log;

	(void)text_file__read(&log, log_path, error);
	while (span__length(log.text) && !span__find(line, "error"))
		line = span__take_until(&log.text, '\n');
	error_text__set(error, "the probes do not compile: %.*s", SPAN(line));
	free(log.bytes);
	return -EINVAL;
}

/* With the user's compiler, so that their PTX has the module's version and target. */
static int compile_probes(struct rewrite *rewrite)
{
	struct ptx_path source = own_file(rewrite, "cu");
	struct ptx_path output = own_file(rewrite, "ptx");
	struct ptx_path log = own_file(rewrite, "log");
	struct span target = rewrite->module.target;
	struct ptx_kit *kit = &rewrite->kit;
	FILE *out = fopen(source.text, "we");
	char architecture[64];

	if (out)
		ptx_splice__write_source(&rewrite->plan, out);
	if (close_written(out, source.text, &rewrite->error) < 0)
		return -EIO;
	span__take_until(&target, '_');
	target = span__take_until(&target, ',');
	(void)snprintf(architecture, sizeof(architecture), "-arch=compute_%.*s", SPAN(target));

	/* clang-format off */
	char *command[] = {
		getenv(PTX_COMPILER_VARIABLE), "--ptx", architecture, "-std=c++17",
		"-allow-unsupported-compiler", kit->jitter ? "-DEPTRACE_JITTER" : "-UEPTRACE_JITTER",
		"-I", kit->include_folder.text, "-I", kit->probes_folder.text,
		"-include", kit->probes.text, source.text, "-o", output.text,
		/* Spares them the check by ptxas, which they pass only inside a kernel. */
		"-Xptxas=--version", NULL,
	};
	/* clang-format on */

	if (!command[0] || ptx_process__run(command, log.text, log.text) != 0)
		return report_compile_error(log.text, &rewrite->error);

	int result = text_file__read(&rewrite->probes_file, output.text, &rewrite->error);

	return result < 0 ? result
			  : ptx_module__parse(&rewrite->probes, rewrite->probes_file.text,
					      &rewrite->error);
}

static int write_module(struct rewrite *rewrite, const char *path)
{
	FILE *out = fopen(path, "we");
	int result = 0;

	if (out)
		result = ptx_splice__write_module(&rewrite->plan, &rewrite->module,
						  &rewrite->probes, out, &rewrite->error);
	return close_written(out, path, &rewrite->error) < 0 ? -EIO : result;
}

/* The preprocessed source is cicc's input, and declares whatever a kernel takes. */
static void read_source(struct rewrite *rewrite, char **argv)
{
	for (; *argv && !rewrite->source.bytes; argv++)
		if (span__matches(span__of(*argv), span__of("*.ii")))
			(void)text_file__read(&rewrite->source, *argv, &rewrite->error);
	struct_layout__prepare(&rewrite->source);
}

static int probe_file(struct rewrite *rewrite, const char *tree, const char *path)
{
	struct error_text *error = &rewrite->error;
	int result = ptx_kit__load(&rewrite->kit, tree, error);

	if (result == 0)
		result = text_file__read(&rewrite->file, path, error);
	if (result == 0)
		result = ptx_module__parse(&rewrite->module, rewrite->file.text, error);
	if (result == 0)
		result = ptx_plan__make(&rewrite->plan, &rewrite->module, &rewrite->kit.sites,
					rewrite->source.text, error);
	if (result < 0 || !rewrite->plan.kernel_count)
		return result;
	result = compile_probes(rewrite);
	return result < 0 ? result : write_module(rewrite, path);
}

/* The PTX file that cicc is asked for, or NULL if the device code goes past PTX. */
static const char *output_path(char **argv)
{
	const char *path = NULL;

	for (; *argv; argv++) {
		if (strcmp(*argv, "-olto") == 0 || strcmp(*argv, "-lto") == 0)
			return NULL;
		if (strcmp(*argv, "-o") == 0)
			path = argv[1];
	}
	return path;
}

static void answer(const struct rewrite *rewrite, int result)
{
	const char *name = result < 0 ? PTX_REFUSAL_FILE : PTX_COUNTS_FILE;
	FILE *out = fopen(ptx_path__join(rewrite->work_folder, name).text, "ae");

	if (!out)
		return;
	if (result < 0)
		(void)fprintf(out, "%s\n",
			      result == -ENOMEM ? strerror(ENOMEM) : rewrite->error.text);
	else
		(void)fprintf(out, "%zu %s%s\n", rewrite->plan.kernel_count,
			      rewrite->plan.shortfall.text, rewrite->plan.consequence);
	(void)fclose(out);
}

int ptx_wrapper__run_as_cicc(const char *tree, char **argv)
{
	struct rewrite rewrite = { .work_folder = getenv(PTX_WORK_VARIABLE) };
	const char *cicc_folder = getenv(PTX_CICC_VARIABLE);

	if (!rewrite.work_folder || !cicc_folder || setenv("CICC_PATH", cicc_folder, 1) != 0)
		return EXIT_FAILURE;

	struct ptx_path cicc = ptx_path__join(cicc_folder, PTX_CICC_NAME);
	const char *path = output_path(argv);
	char *own_name = argv[0];

	argv[0] = cicc.text;

	int status = path ? ptx_process__run(argv, NULL, NULL) : 0;

	argv[0] = own_name;
	if (status != 0)
		return EXIT_FAILURE;
	read_source(&rewrite, argv);

	int result = path ? probe_file(&rewrite, tree, path)
			  : error_text__set(&rewrite.error,
					    "link-time optimisation leaves no PTX to probe");

	answer(&rewrite, result);
	ptx_module__free(&rewrite.probes);
	free(rewrite.probes_file.bytes);
	ptx_plan__free(&rewrite.plan);
	ptx_module__free(&rewrite.module);
	free(rewrite.file.bytes);
	free(rewrite.source.bytes);
	ptx_kit__free(&rewrite.kit);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
