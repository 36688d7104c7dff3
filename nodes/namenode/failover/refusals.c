#include "nodes/namenode/failover/refusals.h"

#include "nodes/namenode/names/names.h"

const char JOURNAL_IS_FULL[] =
    "the journal in etcd has reached etcd_journal_size, because the metadata copy on the DataNodes "
    "is behind: changes resume once that has caught up";

static void refuse(void *context, call *asked)
{
    refusals *self = context;
    shoal_error refusal;
    pthread_mutex_lock(&self->lock);
    if (*self->leader)
        error_format(&refusal, STATUS_STANDBY, "this NameNode is a standby, and %s leads",
                     self->leader);
    else
        error_format(&refusal, STATUS_STANDBY, "this NameNode does not lead: %s",
                     self->problem.message);
    pthread_mutex_unlock(&self->lock);
    call_abort(asked, &refusal);
}

static void point_to_leader(void *context, call *asked)
{
    refusals *self = context;
    leader_result result = {0};
    pthread_mutex_lock(&self->lock);
    if (*self->leader)
        result.leader = bytes_of(self->leader);
    if (!*self->leader || self->problem.status != SHOAL_OK)
        result.problem = bytes_of(self->problem.message);
    call_answer(asked, &result);
    pthread_mutex_unlock(&self->lock);
    call_finish(asked);
}

static void refuse_change(void *context, call *asked)
{
    (void)context;
    shoal_error refusal;
    error_format(&refusal, SHOAL_UNAVAILABLE, "%s", JOURNAL_IS_FULL);
    call_abort(asked, &refusal);
}

static void add_route(buffer *table, const operation *op, call_handler *handle, access_level access)
{
    route added = {op, handle, access, .on_processor = true, .unmetered = true};
    buffer_append(table, bytes_at(&added, sizeof added));
}

static route_table finish_table(refusals *self, buffer *table)
{
    add_route(table, NULL, NULL, ACCESS_NONE);
    return (route_table){(const route *)(const void *)table->data, self};
}

void refusals_init(refusals *self)
{
    *self = (refusals){.lock = PTHREAD_MUTEX_INITIALIZER};
    refusals_explain(self, "", NULL);
    buffer *everything = &self->routes[0];
    buffer *changes = &self->routes[1];
    for (const route *real = names_routes; real->op; real++) {
        add_route(everything, real->op, refuse, real->access);
        if (real->access == ACCESS_WRITER)
            add_route(changes, real->op, refuse_change, real->access);
    }
    for (const route *real = cluster_routes; real->op; real++)
        add_route(everything, real->op, refuse, real->access);
    add_route(everything, &op_keys, refuse,
              ACCESS_NODE); /* the leader's list is the one in force */
    add_route(everything, &op_leader, point_to_leader, ACCESS_READER);
    self->everything[0] = finish_table(self, everything);
    self->changes = finish_table(self, changes);
}

void refusals_free(refusals *self)
{
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        buffer_free(&self->routes[i]);
}

void refusals_explain(refusals *self, const char *leader, const shoal_error *problem)
{
    pthread_mutex_lock(&self->lock);
    snprintf(self->leader, sizeof self->leader, "%s", leader);
    self->problem = problem ? *problem : (shoal_error){SHOAL_OK, "an election is under way"};
    pthread_mutex_unlock(&self->lock);
}
