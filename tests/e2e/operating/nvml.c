/* A stand-in for libnvidia-ml.so.1, with two cards.
 *
 * Each reading is the file $STAND_IN_CARDS/INDEX/FIELD, and is unsupported where that is absent.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OK = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, INSUFFICIENT_SIZE = 7 };
enum { CARDS = 2, CLOCK_SM = 1, PATH_BYTES = 4096 };

/* A handle is the card's index plus one, since it must not be null. */
typedef uintptr_t card_t;
typedef struct { unsigned version; unsigned long long total, reserved, free, used; } memory_t;
typedef struct { unsigned gpu, memory; } rates_t;
typedef struct { unsigned pid; unsigned long long memory; unsigned instance, compute_instance; } process_t;

static char *path_of(card_t card, const char *field, char *path) {
    snprintf(path, PATH_BYTES, "%s/%u/%s", getenv("STAND_IN_CARDS"), (unsigned)card - 1, field);
    return path;
}

static int read_field(card_t card, const char *field, unsigned *value) {
    char path[PATH_BYTES];
    FILE *file = fopen(path_of(card, field, path), "r");
    if (!file) return NOT_SUPPORTED;
    int found = fscanf(file, "%u", value);
    fclose(file);
    return found == 1 ? OK : NOT_SUPPORTED;
}

static int text(char *to, unsigned size, const char *format, card_t card) {
    snprintf(to, size, format, (unsigned)card - 1);
    return OK;
}

int nvmlInit_v2(void) { return OK; }
int nvmlInitWithFlags(unsigned flags) { return OK; }
int nvmlShutdown(void) { return OK; }
int nvmlSystemGetDriverVersion(char *to, unsigned size) { return text(to, size, "999.1", 1); }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = CARDS; return OK; }
int nvmlDeviceGetUUID(card_t card, char *to, unsigned size) { return text(to, size, "GPU-%u", card); }
int nvmlDeviceGetName(card_t card, char *to, unsigned size) { return text(to, size, "Stand-in %u", card); }
int nvmlDeviceGetPowerUsage(card_t card, unsigned *value) { return read_field(card, "power", value); }
int nvmlDeviceGetPowerManagementLimit(card_t card, unsigned *value) { return read_field(card, "limit", value); }
int nvmlDeviceGetEnforcedPowerLimit(card_t card, unsigned *value) {
    unsigned cap;
    int status = read_field(card, "limit", value);
    if (status == OK && read_field(card, "cap", &cap) == OK && cap < *value) *value = cap;
    return status;
}

int nvmlDeviceGetTotalEnergyConsumption(card_t card, unsigned long long *millijoules) {
    unsigned value = 0;
    int status = read_field(card, "energy", &value);
    *millijoules = value;
    return status;
}

int nvmlDeviceGetTemperature(card_t card, int sensor, unsigned *value) { return read_field(card, "heat", value); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, card_t *card) {
    *card = index + 1;
    return index < CARDS ? OK : INVALID_ARGUMENT;
}

int nvmlDeviceGetClockInfo(card_t card, int clock, unsigned *value) {
    return read_field(card, clock == CLOCK_SM ? "sm_clock" : "memory_clock", value);
}

int nvmlDeviceGetUtilizationRates(card_t card, rates_t *rates) {
    rates->memory = 30;
    return read_field(card, "utilisation", &rates->gpu);
}

int nvmlDeviceGetMemoryInfo_v2(card_t card, memory_t *memory) {
    unsigned mib = 0;
    int status = read_field(card, "memory", &mib);
    memory->total = 24000ULL << 20;
    memory->used = (unsigned long long)mib << 20;
    return status;
}

int nvmlDeviceGetPowerManagementLimitConstraints(card_t card, unsigned *least, unsigned *most) {
    *least = 100000;
    *most = 600000;
    return OK;
}

int nvmlDeviceSetPowerManagementLimit(card_t card, unsigned milliwatts) {
    char draft[PATH_BYTES], path[PATH_BYTES];
    if (access(path_of(card, "locked", path), F_OK) == 0) return NO_PERMISSION;
    FILE *file = fopen(path_of(card, "new_limit", draft), "w");
    if (!file) return NOT_SUPPORTED;
    fprintf(file, "%u", milliwatts);
    fclose(file);
    return rename(draft, path_of(card, "limit", path)) == 0 ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeRunningProcesses_v3(card_t card, unsigned *count, process_t *processes) {
    char path[PATH_BYTES];
    FILE *file = fopen(path_of(card, "processes", path), "r");
    if (!file) return NOT_SUPPORTED;
    unsigned room = *count, pid;
    for (*count = 0; fscanf(file, "%u", &pid) == 1; ++*count)
        if (*count < room) processes[*count] = (process_t){.pid = pid};
    fclose(file);
    return *count > room ? INSUFFICIENT_SIZE : OK;
}
