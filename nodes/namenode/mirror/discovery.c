#include "nodes/namenode/mirror/discovery.h"

#include "nodes/namenode/names/names.h"

#include <pthread.h>
#include <stdlib.h>

enum { CALLERS_MAX = 4096, LABEL_BYTES_MAX = 1024 };

struct discovery {
    reactor *reactor;
    buffer routes;
    route_table tables[2];

    pthread_mutex_t lock;
    arena memory;
    discovered_node callers[CALLERS_MAX];
    size_t count;
};

static void note_caller(discovery *self, const heartbeat_item *beat, const public_key *key)
{
    if (!beat->seen.cluster || beat->name.size + beat->address.size > LABEL_BYTES_MAX)
        return;
    pthread_mutex_lock(&self->lock);
    size_t at = 0;
    while (at < self->count && !bytes_equal(self->callers[at].peer.address, beat->address))
        at++;
    if (at == self->count && at < CALLERS_MAX)
        self->callers[self->count++] =
            (discovered_node){arena_copy(&self->memory, beat->name),
                              {arena_copy(&self->memory, beat->address),
                               arena_copy(&self->memory, public_key_bytes(key))},
                              beat->seen};
    pthread_mutex_unlock(&self->lock);
}

static void refuse(void *context, call *incoming)
{
    if (incoming->op == &op_heartbeat && incoming->count > 0)
        note_caller(context, call_next(incoming), &incoming->request->key);
    shoal_error refusal;
    error_format(&refusal, SHOAL_UNAVAILABLE, "the NameNode's metadata is being recovered");
    call_abort(incoming, &refusal);
}

/* A DataNode that lists several NameNodes calls only the one that leads. */
static void claim_the_lead(void *context, call *asked)
{
    (void)context;
    call_answer(asked, &(leader_result){.leads = true});
    call_finish(asked);
}

static void refuse_all(discovery *self, const route *routes)
{
    for (const route *usual = routes; usual->op; usual++) {
        route refusing = {usual->op, refuse, usual->access, .on_processor = true};
        buffer_append(&self->routes, bytes_at(&refusing, sizeof refusing));
    }
}

shoal_status discovery_start(const server_settings *settings, discovery **out, shoal_error *error)
{
    discovery *self = *out = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    arena_init(&self->memory, 4096);
    refuse_all(self, names_routes);
    refuse_all(self, cluster_routes);
    const route last[] = {{&op_leader, claim_the_lead, ACCESS_READER, .on_processor = true}, {0}};
    buffer_append(&self->routes, bytes_at(last, sizeof last));
    self->tables[0] = (route_table){(const void *)self->routes.data, self};
    reactor_options options = {.role = "namenode",
                               .settings = settings,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = service_handle,
                               .context = self->tables};
    return reactor_start(&options, &self->reactor, error);
}

void discovery_stop(discovery **self)
{
    if (!*self)
        return;
    reactor_stop((*self)->reactor);
    reactor_destroy(&(*self)->reactor);
    buffer_free(&(*self)->routes);
    arena_free(&(*self)->memory);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

discovered_list discovery_take(discovery *self, arena *memory)
{
    pthread_mutex_lock(&self->lock);
    size_t count = self->count;
    discovered_node *copy = arena_new(memory, (count + 1) * sizeof *copy);
    memcpy(copy, self->callers, count * sizeof *copy);
    pthread_mutex_unlock(&self->lock);
    return (discovered_list){copy, count};
}
