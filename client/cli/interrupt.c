#include "client/cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { GRACE_S = 1 };

/* A signal handler can reach nothing but globals. */
static atomic_int caught;
static void (*_Atomic act)(void *context);
static void *_Atomic act_context;

static void end_by_signal(void)
{
    signal(caught, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    raise(caught);
}

static void handle(int number)
{
    void (*last_act)(void *) = act;
    if (!caught) {
        caught = number;
        if (last_act)
            alarm(GRACE_S);
        return;
    }
    if (last_act)
        last_act(act_context);
    end_by_signal();
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = handle};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);

    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
}

bool interrupted(void)
{
    return caught != 0;
}

void interrupt_set_last_act(void (*last_act)(void *context), void *context)
{
    act = NULL;
    act_context = context;
    act = last_act;
}

void interrupt_pass_on(void)
{
    if (caught) {
        fflush(stdout);
        end_by_signal();
    }
}
