/* What the two vendors' programs share. Each takes ddsperf's arguments, `sub` and `-D SECONDS ping size BYTES`, and
 * bounces loaned samples of 128 bytes or 4 MB between listeners, as `trunkline dds perf ping --loan` does. */

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SMALL_BYTES 128
#define LARGE_BYTES (4 << 20)
#define TRIPS_MAX (1 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double trips[TRIPS_MAX], sorted[TRIPS_MAX], answered_at;
static size_t trip_count;
static volatile sig_atomic_t is_ended;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "error: cannot %s\n", what);
  exit(1);
}

static void end(int signal) { is_ended = signal; }

/* Returns 0 in a child that gets SIGTERM when this process ends. */
static pid_t fork_dependant(void) {
  pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGTERM);
  return child;
}

/* The harness ends a subscriber with SIGKILL, after which both vendors would leave their segments in /dev/shm. */
static void survive_to_clean_up(void) {
  int status;
  if (fork_dependant() != 0) exit(wait(&status) < 0 || status != 0);
  signal(SIGTERM, end);
}

static void note_pong(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  double now = time.tv_sec * 1e6 + time.tv_nsec / 1e3;
  pthread_mutex_lock(&lock);
  if (answered_at > 0 && trip_count < TRIPS_MAX) trips[trip_count++] = (now - answered_at) / 2;
  answered_at = now;
  pthread_mutex_unlock(&lock);
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report_for(double seconds) {
  for (; seconds > 0; seconds--) {
    sleep(1);
    pthread_mutex_lock(&lock);
    size_t count = trip_count;
    memcpy(sorted, trips, count * sizeof *trips);
    trip_count = 0;
    pthread_mutex_unlock(&lock);
    require(count > 0, "get an answer");
    qsort(sorted, count, sizeof *sorted, compare);
    printf("50%% %.3fus 99%% %.3fus\n", sorted[count / 2], sorted[count * 99 / 100]);
  }
  is_ended = 1;
}
