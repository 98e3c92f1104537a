#include "tracer/ptx/jit.h"
#include "tracer/ptx/kit.h"
#include "tracer/ptx/wrapper.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NOT_FOUND = 127 };

struct build {
	const char *tree;
	char **argv; /* the user's, with their compiler first */
	struct ptx_path folder;
	struct error_text error;
};

/* As in "-Xptxas -v", where -v is not nvcc's. */
static bool forwards_next(const char *argument)
{
	return !strchr(argument, '=') &&
	       (span__matches(span__of(argument), span__of("-X*")) ||
		span__matches(span__of(argument), span__of("--*-options")));
}

static bool has_option(char **argv, const char *short_name, const char *long_name)
{
	for (argv++; *argv; argv++) {
		if (strcmp(*argv, short_name) == 0 || strcmp(*argv, long_name) == 0)
			return true;
		if (forwards_next(*argv) && argv[1])
			argv++;
	}
	return false;
}

/* The value of "-ccbin X" or "-ccbin=X", in either spelling, or NULL. */
static const char *host_compiler(char **argv)
{
	for (argv++; *argv; argv++) {
		struct span value = span__of(*argv);
		struct span name = span__take_until(&value, '=');

		if (span__is(name, "-ccbin") || span__is(name, "--compiler-bindir"))
			return span__length(value) ? value.start : argv[1];
	}
	return NULL;
}

/* A dry run prints the variables that nvcc.profile sets, as "#$ NAME=VALUE". */
static int export_profile(struct build *build)
{
	struct ptx_path path = ptx_path__join(build->folder.text, "profile");
	char *command[] = { build->argv[0], "--dryrun", "-E", "-x", "cu", "/dev/null", NULL };
	bool verbose = has_option(build->argv, "-v", "--verbose");
	struct text_file file;

	if (ptx_process__run(command, path.text, path.text) != 0)
		return -EIO;

	int result = text_file__read(&file, path.text, &build->error);

	for (char *rest = file.bytes; result == 0 && rest;) {
		char *line = strsep(&rest, "\n");
		char name[64];
		int value = 0;

		if (sscanf(line, "#$ %63[A-Z_]=%n", name, &value) != 1 || !value)
			continue;
		/* CMake learns where the toolkit is from these lines. */
		if (verbose)
			(void)fprintf(stderr, "%s\n", line);
		result = setenv(name, line + value, 1) == 0 ? 0 : -errno;
	}
	free(file.bytes);
	return result;
}

/* Older toolkits have no CICC_PATH, and look for cicc along PATH. */
static int replace_cicc(const struct build *build)
{
	const char *folder = build->folder.text;
	const char *libdevice = getenv("NVVMIR_LIBRARY_DIR");
	const char *named = getenv("CICC_PATH");
	const char *old_path = getenv("PATH");
	char *new_path;

	if (!libdevice || asprintf(&new_path, "%s:%s", folder, old_path ? old_path : "") < 0)
		return -EINVAL;

	struct ptx_path beside_libdevice = ptx_path__join(libdevice, "../bin");
	bool replaced = symlink(ptx_path__join(build->tree, PTX_WRAPPER_PATH).text,
				ptx_path__join(folder, PTX_CICC_NAME).text) == 0 &&
			setenv(PTX_CICC_VARIABLE, named ? named : beside_libdevice.text, 1) == 0 &&
			setenv(PTX_WORK_VARIABLE, folder, 1) == 0 &&
			setenv(PTX_COMPILER_VARIABLE, build->argv[0], 1) == 0 &&
			setenv("CICC_PATH", folder, 1) == 0 && setenv("PATH", new_path, 1) == 0;

	free(new_path);
	return replaced ? 0 : -EIO;
}

static size_t list_length(char **list)
{
	size_t length = 0;

	while (list[length])
		length++;
	return length;
}

/* Copies a list that ends with NULL, with room for `spare` more strings. */
static char **copy_list(char **list, size_t spare)
{
	char **copy = (char **)calloc(list_length(list) + spare + 1, sizeof(*copy));

	if (copy)
		memcpy((void *)copy, (const void *)list, list_length(list) * sizeof(*copy));
	return copy;
}

/* Changes the environment. Returns 0 if nvcc succeeded. */
static int compile_with_probes(struct build *build)
{
	const char *host = host_compiler(build->argv);
	size_t count = list_length(build->argv);

	if ((host && setenv("NVCC_CCBIN", host, 1) != 0) || export_profile(build) < 0 ||
	    replace_cicc(build) < 0)
		return -EIO;

	char **command = copy_list(build->argv, 2);

	if (!command)
		return -ENOMEM;
	command[count++] = "--dont-use-profile";
	/* Sites are found by the functions that they were inlined from. */
	if (!has_option(build->argv, "-G", "--device-debug"))
		command[count] = "-lineinfo";

	int status = ptx_process__run(command, ptx_path__join(build->folder.text, "stdout").text,
				      ptx_path__join(build->folder.text, "stderr").text);

	free((void *)command);
	return status;
}

static void report_success(struct build *build)
{
	struct text_file file;

	ptx_file__copy_to(ptx_path__join(build->folder.text, "stdout").text, STDOUT_FILENO);
	ptx_file__copy_to(ptx_path__join(build->folder.text, "stderr").text, STDERR_FILENO);

	/* There is no such file after a step without device code, such as linking. */
	if (text_file__read(&file, ptx_path__join(build->folder.text, PTX_COUNTS_FILE).text,
			    &build->error) == 0) {
		const bool is_asked = !getenv(PTX_UNASKED_VARIABLE);
		size_t kernels = 0;

		while (span__length(file.text)) {
			struct span line = span__take_until(&file.text, '\n');

			kernels += span__take_number(&line);
			if (span__length(span__trim(line)))
				say_as(PTX_WRAPPER_NAME, "%.*s", SPAN(span__trim(line)));
		}
		if (kernels && is_asked)
			say_as(PTX_WRAPPER_NAME, "probed %zu kernel%s", kernels,
			       kernels == 1 ? "" : "s");
		else if (is_asked)
			say_as(PTX_WRAPPER_NAME,
			       "no site file names any of these kernels; compiled "
			       "without probes");
	}
	free(file.bytes);
}

/* Our own reason if there is one, or else nvcc's first error. */
static void explain_failure(struct build *build)
{
	struct span line = span__of("it gave no reason");
	struct error_text ignored;
	struct text_file file;

	if (text_file__read(&file, ptx_path__join(build->folder.text, PTX_REFUSAL_FILE).text,
			    &ignored) == 0) {
		line = span__take_until(&file.text, '\n');
		error_text__set(&build->error, "%.*s", SPAN(line));
	} else {
		free(file.bytes);
		(void)text_file__read(&file, ptx_path__join(build->folder.text, "stderr").text,
				      &ignored);
		while (span__length(file.text) && !span__find(line, "error"))
			line = span__take_until(&file.text, '\n');
		error_text__set(&build->error, "the build with probes failed (%.*s)", SPAN(line));
	}
	free(file.bytes);
}

static int attempt(struct build *build)
{
	build->folder = ptx_folder__make("eptrace-nvcc-XXXXXX");
	if (!build->folder.text[0])
		return error_text__set(&build->error, "cannot make a temporary folder: %s",
				       strerror(errno));

	/* The plain compiler, if it comes to that, gets the environment as it was. */
	char **original = environ;
	char **scratch = copy_list(original, 0);

	if (scratch)
		environ = scratch;

	int status = scratch ? compile_with_probes(build) : -ENOMEM;

	environ = original;
	free((void *)scratch);
	if (status == 0)
		report_success(build);
	else
		explain_failure(build);
	ptx_folder__remove(build->folder.text);
	return status == 0 ? 0 : -EIO;
}

/* An interrupted build must neither leave its folder behind nor start again without probes. */
static int attempt_unless_stopped(struct build *build)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	enum { SIGNAL_COUNT = sizeof(signals) / sizeof(*signals) };
	const struct sigaction noted = { .sa_handler = ptx_process__stop };
	struct sigaction before[SIGNAL_COUNT];

	for (size_t i = 0; i < SIGNAL_COUNT; i++)
		if (sigaction(signals[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
			sigaction(signals[i], &noted, NULL);

	int result = attempt(build);

	for (size_t i = 0; i < SIGNAL_COUNT; i++)
		sigaction(signals[i], &before[i], NULL);
	if (ptx_process__stop_signal())
		(void)raise(ptx_process__stop_signal());
	return result;
}

/* A library's cache key includes this output, so other probes never find these kernels. */
static int print_version(struct build *build)
{
	int status = ptx_process__run(build->argv, NULL, NULL);
	struct ptx_kit kit;

	(void)ptx_kit__load(&kit, build->tree, &build->error);
	printf("eptrace %s, probes %08x%s\n", EPTRACE_VERSION, (unsigned)(kit.digest >> 32),
	       kit.jitter ? ", with jitter" : "");
	ptx_kit__free(&kit);
	return status < 0 ? EXIT_NOT_FOUND : status;
}

static int run(struct build *build)
{
	char **argv = build->argv;

	if (has_option(argv, "-V", "--version"))
		return print_version(build);
	if (argv[1] && !has_option(argv, "-h", "--help") &&
	    !has_option(argv, "-dryrun", "--dryrun")) {
		if (has_option(argv, "-", "/dev/stdin"))
			error_text__set(&build->error, "standard input cannot be read twice");
		else if (attempt_unless_stopped(build) == 0)
			return EXIT_SUCCESS;
		say_as(PTX_WRAPPER_NAME, "%s; handing over to %s, without probes",
		       build->error.text, argv[0]);
	}
	execv(argv[0], argv);
	say_as(PTX_WRAPPER_NAME, "cannot run %s: %s", argv[0], strerror(errno));
	return EXIT_NOT_FOUND;
}

int ptx_wrapper__run_as_nvcc(const char *tree, char **argv)
{
	struct build build = { .tree = tree, .argv = argv };
	struct site_files adapters = { 0 };

	(void)site_files__read_adapters(&adapters, tree, &build.error);

	char *compiler = ptx_jit__find_compiler(&adapters);
	char *own_name = argv[0];

	site_files__free(&adapters);
	if (!compiler) {
		say_as(PTX_WRAPPER_NAME, "found no nvcc; name one in " PTX_COMPILER_VARIABLE);
		return EXIT_NOT_FOUND;
	}
	/* A job that ignores its children would hide their exit status from us. */
	(void)signal(SIGCHLD, SIG_DFL);
	argv[0] = compiler;

	int status = run(&build);

	argv[0] = own_name;
	free(compiler);
	return status;
}
