/* A workload that needs no GPU. Its options name the one thing that it does wrong, and it writes a
 * line for each call into its "stream", which tests point at a buffer of text. */
#include <cowatt/workload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct state {
  char options[32];
  char* log;
  int written;
};

static int is(const char* options, const char* word) { return strcmp(options, word) == 0; }

static const char* describe(const char* options, struct cowatt_description* description) {
  description->name = is(options, "unnamed") ? NULL : is(options, "bad-name") ? "a\033[2J" : "echo";
  description->flops = is(options, "negative") ? -1 : is(options, "idle") ? 0 : 2e9;
  description->dram_bytes = is(options, "idle") ? 0 : 3e8;
  description->memory_bytes = 4e8;
  description->pipe = is(options, "bad-pipe") ? 7 : COWATT_PIPE_FP64;
  description->changes_state = is(options, "stateful");
  return is(options, "refused") ? "no such \377size" : NULL;
}

static const char* create(const char* options, void* stream, void** made) {
  struct state* state = is(options, "no-memory") ? NULL : calloc(1, sizeof *state);
  if (state == NULL) {
    return "out of memory";
  }
  snprintf(state->options, sizeof state->options, "%s", options);
  state->log = strcat(stream, "create\n");
  *made = state;
  return NULL;
}

static const char* enqueue(void* opaque, void* stream, int sms) {
  struct state* state = opaque;
  sprintf(strchr(stream, '\0'), "enqueue on %d\n", sms);
  state->written = !is(state->options, "wrong");
  return is(state->options, "no-launch") ? "invalid configuration" : NULL;
}

static const char* reset(void* opaque, void* stream) {
  ((struct state*)opaque)->written = 0;
  strcat(stream, "reset\n");
  return NULL;
}

static const char* check(void* opaque, void* stream) {
  strcat(stream, "check\n");
  return ((struct state*)opaque)->written ? NULL : "the output is poison";
}

static void destroy(void* opaque) {
  strcat(((struct state*)opaque)->log, "destroy\n");
  free(opaque);
}

#ifdef FIXTURE_NO_ENTRY
#define cowatt_workload_entry misspelt_entry
#endif

const struct cowatt_workload* cowatt_workload_entry(void) {
  static struct cowatt_workload calls = {
      COWATT_WORKLOAD_VERSION, describe, create, enqueue, reset, check, destroy};
  const struct cowatt_workload* table = &calls;
#if defined(FIXTURE_FUTURE)
  calls.version = COWATT_WORKLOAD_VERSION + 1;
#elif defined(FIXTURE_INCOMPLETE)
  calls.reset = NULL;
#elif defined(FIXTURE_NULL_TABLE)
  table = NULL;
#endif
  return table;
}
