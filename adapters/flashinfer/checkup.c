#include "adapters/flashinfer/checkup.h"

#include "base/array.h"
#include "tracer/attach/layers.h"
#include "tracer/attach/python_package.h"

#include <stdlib.h>
#include <unistd.h>

/* The kernels do not exist before the job runs, so the releases that are known stand for them. */
static const char *const known_releases[] = { "0.6.18", "0.7.8" };

#define WORDS "calls and signal words"
#define OF_SIGNALS ", with device probes"
#define OF_WAITS ", with probes of long waits"
#define NEVER "none, so a wait there never ends"

static const struct mode {
	const char *name;
	const char *source; /* below data/csrc */
	const char *probed_module;
	const char *traced;
	const char *probes;
	const char *timeout;
} modes[] = {
	{ "one-sided", "trtllm_moe_alltoall.cu", "mnnvl_moe_alltoall", WORDS, OF_SIGNALS,
	  "about 300 s" },
	{ "one-sided", "nvlink_one_sided_alltoall.cu", "nvlink_one_sided_alltoall", WORDS,
	  OF_SIGNALS, "timeout_sec, 300 s by default" },
	{ "sentinel", "nvlink_one_sided_sentinel.cu", "nvlink_one_sided_alltoall",
	  "calls, untested", OF_WAITS, "timeout_sec" },
	{ "two-sided", "trtllm_alltoall.cu", "comm", WORDS, OF_WAITS, NEVER },
	{ "two-sided", "nvlink_two_sided_alltoall.cu", "nvlink_two_sided_alltoall", WORDS, OF_WAITS,
	  NEVER },
};

static bool has(const char *package, const char *folder, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", package, folder, name);
	return access(path, F_OK) == 0;
}

static bool is_known(const char *version)
{
	for (size_t i = 0; i < LENGTH_OF(known_releases); i++) {
		if (!span__starts_with(span__of(version), known_releases[i]))
			continue;

		const char next = version[strlen(known_releases[i])];

		return !next || next == '.' || next == '+';
	}
	return false;
}

static bool has_jit_cache(const struct checkup *checkup, const char *package)
{
	bool found = has(package, "..", "flashinfer_jit_cache");

	FOR_EACH_PLACE(place, checkup)
	{
		found |= has(place, ".", "flashinfer_jit_cache");
	}
	return found;
}

static const char *probes_of(const struct checkup *checkup, const char *package,
			     const struct mode *mode)
{
	if (!(checkup->layers & ATTACH_DEVICE))
		return "";
	if (has(package, "data/aot", mode->probed_module))
		return ", but no probes: it was built ahead";
	if (has_jit_cache(checkup, package))
		return ", but no probes if flashinfer-jit-cache has it built ahead";
	return mode->probes;
}

static void describe(struct checkup *checkup, const char *package)
{
	char site[PATH_MAX + sizeof("/..")];
	char version[64] = "unknown release";

	snprintf(site, sizeof(site), "%s/..", package);
	python_package__version(site, "flashinfer_python", version, sizeof(version));
	checkup__tell(checkup, is_known(version) ? FINE : LIMITED, "FlashInfer", "%s, %s", version,
		      package);
	if (!is_known(version))
		checkup__tell(
			checkup, CONTINUED, "",
			"the adapter knows %s and %s; kernels whose arguments differ from theirs get launches only",
			known_releases[0], known_releases[1]);
	for (const struct mode *mode = modes; mode < modes + LENGTH_OF(modes); mode++) {
		if (has(package, "data/csrc", mode->source))
			checkup__tell(checkup, CONTINUED, "", "%s: %s%s; timeout: %s", mode->name,
				      mode->traced, probes_of(checkup, package, mode),
				      mode->timeout);
	}
}

bool flashinfer__check(struct checkup *checkup, const char *place)
{
	char candidate[PATH_MAX];
	char package[PATH_MAX];

	snprintf(candidate, sizeof(candidate), "%s%s", place,
		 has(place, ".", "flashinfer") ? "/flashinfer" : "");
	if (!*place || !realpath(candidate, package) ||
	    strcmp(basename(package), "flashinfer") != 0 || !has(package, "jit", "comm.py"))
		return false;
	if (checkup__is_new(checkup, package))
		describe(checkup, package);
	return true;
}
