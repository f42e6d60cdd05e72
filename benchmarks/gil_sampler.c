/* Samples whether the interrupted thread holds the GIL. It is for a job with one thread. */

#include <signal.h>
#include <sys/time.h>

int PyGILState_Check(void);

volatile long samples, held;

static void sample(int number) {
    samples++;
    held += PyGILState_Check();
}

/* A period of 0 stops it. */
void sample_every(long microseconds) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    sigaction(SIGALRM, &action, 0);
    setitimer(ITIMER_REAL, &timer, 0);
}
