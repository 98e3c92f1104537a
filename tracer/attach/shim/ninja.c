/*
 * Gives probes to the modules that an adapter's `jit ninja` lines name. A library that builds with
 * ninja would build all of its modules anew if it were told of another compiler. So it is told
 * nothing, and this acts in ninja's own process, before that begins:
 *
 *   MODULE/probes-DIGEST/   the same build, by the wrapper
 *   MODULE/MODULE.so        becomes a hard link to the result, dated 1970
 *
 * A ninja that is not traced finds the link out of date, and links the plain objects again. The
 * library holds a lock from before it runs ninja until it has loaded the module.
 */
#include "base/file.h"
#include "base/spawn.h"
#include "tracer/attach/layers.h"
#include "tracer/attach/shim/settings.h"
#include "tracer/ptx/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct module {
	const char *folder;
	const char *name;
	char *jobs; /* as ninja's -j takes it, or NULL */
	char wrapper[PATH_MAX];
	char own[32]; /* the folder of the probed build, below `folder` */
	struct text_file rules;
};

/* Only `ninja [-v] -C FOLDER [-f FOLDER/build.ninja] [-j N]`, which builds the whole module. */
static bool read_arguments(struct module *module, char **argv)
{
	const char *file = NULL;

	for (argv++; *argv; argv++) {
		if (argv[1] && !strcmp(*argv, "-C"))
			module->folder = *++argv;
		else if (argv[1] && !strcmp(*argv, "-f"))
			file = *++argv;
		else if (argv[1] && !strcmp(*argv, "-j"))
			module->jobs = *++argv;
		else if (strcmp(*argv, "-v") != 0)
			return false;
	}
	if (!module->folder || *module->folder != '/')
		return false;
	module->name = strrchr(module->folder, '/') + 1;
	return !file || (span__starts_with(span__of(file), module->folder) &&
			 !strcmp(file + strlen(module->folder), "/build.ninja"));
}

static int run(char *const *argv, const char *program, int output)
{
	pid_t child =
		spawn__start(argv, output, output, &(struct spawn_options){ .program = program });

	return child < 0 ? child : spawn__wait(child);
}

/* The wrapper's version tells its probes apart. Ninja itself sees to a change of compiler. */
static bool name_folder(struct module *module)
{
	char *command[] = { "env", (PTX_COMPILER_VARIABLE "=true"), module->wrapper, "--version",
			    NULL };
	char text[4096];
	int output = file__temporary();
	ssize_t length = output >= 0 && run(command, NULL, output) == 0
				 ? pread(output, text, sizeof(text), 0)
				 : 0;

	if (output >= 0)
		close(output);
	if (length <= 0)
		return false;
	snprintf(module->own, sizeof(module->own), "probes-%016" PRIx64,
		 span__hash((struct span){ text, text + length }, SPAN_HASH_START));
	return true;
}

/* The last value of a variable counts in all rules. A launcher's cache would skip the wrapper. */
static void write_rules(const struct module *module, const char *prefix, FILE *out)
{
	struct span rest = module->rules.text;

	for (const char *found; (found = span__find(rest, prefix));) {
		found += strlen(prefix);
		fprintf(out, "%.*s%s/", (int)(found - rest.start), rest.start, module->own);
		rest.start = found;
	}
	fprintf(out,
		"%.*s\n"
		"nvcc = " PTX_COMPILER_VARIABLE "=$nvcc '%s'\n"
		"nvcc_launcher =\n"
		"rule eptrace_backdate\n"
		"  command = cp $in new.so && touch -d @1 new.so && mv new.so old.so && touch $out\n"
		"build backdated: eptrace_backdate %s%s/%s.so\n",
		SPAN(rest), module->wrapper, prefix, module->own, module->name);
}

static bool build(const struct module *module)
{
	char *command[] = {
		"ninja",      "-C", (char *)module->own, "backdated", module->jobs ? "-j" : NULL,
		module->jobs, NULL
	};
	char prefix[PATH_MAX];
	char path[64];
	struct whole_file file;

	snprintf(prefix, sizeof(prefix), "%s/", module->folder);
	snprintf(path, sizeof(path), "%s/build.ninja", module->own);
	if (!span__find(module->rules.text, prefix) ||
	    file__make_folder(module->own, 0777, NULL, NULL) || whole_file__open(&file, path, 0666))
		return false;
	write_rules(module, prefix, file.out);
	if (whole_file__close(&file, 0))
		return false;
	snprintf(path, sizeof(path), "%s/build.log", module->own);

	int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	bool is_built = log >= 0 && run(command, "/proc/self/exe", log) == 0;

	if (log >= 0)
		close(log);
	return is_built;
}

/*
 * The library would follow a symbolic link, and have its next build written over the target. The
 * plain module keeps a name, since a job on another host may have it mapped over NFS.
 */
static bool put_in_place(const struct module *module)
{
	char name[NAME_MAX + 1];
	char target[64];
	struct stat present;

	snprintf(name, sizeof(name), "%s.so", module->name);
	snprintf(target, sizeof(target), "%s/old.so", module->own);
	if (lstat(name, &present) == 0 &&
	    (present.st_nlink > 1 ? unlink(name) : rename(name, "plain.so")))
		return false;
	return link(target, name) == 0;
}

/* If anything fails, ninja goes on to make the plain module. It begins by changing folder too. */
__attribute__((constructor)) static void build_with_probes(int argc, char **argv)
{
	struct module module = { 0 };

	if (argc < 1 || strcmp(program_invocation_short_name, "ninja") != 0 ||
	    !(settings__layers() & ATTACH_DEVICE) || !read_arguments(&module, argv) ||
	    !site_files__names_jit(settings__adapters(), JIT_NINJA, module.name))
		return;
	settings__wrapper_path(module.wrapper, sizeof(module.wrapper));
	if (!strpbrk(module.wrapper, "'$=\n") && chdir(module.folder) == 0 &&
	    name_folder(&module) &&
	    text_file__read(&module.rules, "build.ninja", &(struct error_text){ 0 }) == 0 &&
	    build(&module) && put_in_place(&module))
		_exit(EXIT_SUCCESS);
	free(module.rules.bytes);
}
