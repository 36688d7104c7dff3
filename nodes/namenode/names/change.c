#include "nodes/namenode/names/change.h"

#include "nodes/namenode/names/objects.h"
#include "nodes/namenode/names/sessions.h"
#include "nodes/namenode/names/tokens.h"
#include "nodes/namenode/names/trash.h"
#include "nodes/namenode/names/uploads.h"

static shoal_status any_mkdir(editor *edit, const void *item, change_result *result,
                              shoal_error *error)
{
    const naming *name = &((const naming_item *)item)->name;
    return (name->as_object ? change_put_marker : change_mkdir)(edit, item, result, error);
}

static shoal_status any_remove(editor *edit, const void *item, change_result *result,
                               shoal_error *error)
{
    const remove_item *remove = item;
    if (remove->as_object)
        return change_remove_object(edit, item, result, error);
    return (remove->to_trash ? change_remove_to_trash : change_remove)(edit, item, result, error);
}

static const struct {
    const operation *op;
    change_function *apply;
} changes[] = {
    {&op_commit, change_commit},
    {&op_mkdir, any_mkdir},
    {&op_set_attributes, change_set_attributes},
    {&op_rename, change_rename},
    {&op_remove, any_remove},
    {&op_upload_begin, change_upload_begin},
    {&op_upload_part, change_upload_part},
    {&op_upload_renew, change_upload_renew},
    {&op_upload_abort, change_upload_abort},
    {&op_upload_commit, change_upload_commit},
    {&op_remove_marker, change_remove_marker},
    {&op_trash_restore, change_trash_restore},
    {&op_trash_empty, change_trash_empty},
    {&op_multipart_begin, change_multipart_begin},
    {&op_multipart_complete, change_multipart_complete},
    {&op_multipart_abort, change_multipart_abort},
};

static change_function *function_for(const operation *op)
{
    size_t i = 0;
    while (changes[i].op != op) {
        i++;
        assert(i < COUNT_OF(changes));
    }
    return changes[i].apply;
}

typedef struct {
    editor *edit;
    change_function *apply;
    const void *item;
    change_result *result;
    shoal_error *error;
    shoal_status status;
} attempt;

static void run_attempt(void *context)
{
    attempt *self = context;
    self->status = self->apply(self->edit, self->item, self->result, self->error);
}

static shoal_status apply_or_undo(attempt *self)
{
    editor *edit = self->edit;
    shoal_status damage = batch_try(edit->changes, run_attempt, self, self->error);
    if (damage == SHOAL_OK)
        return self->status;
    editor_forget(edit);
    editor_begin(edit, edit->changes, edit->now_ns);
    return damage;
}

static shoal_status apply_unless_token_is_known(editor *edit, const operation *op, const void *item,
                                                const shoal_error *refusal, change_outcome *out,
                                                shoal_error *error)
{
    shoal_status status = token_recall(edit, op, item, &out->is_repeat, &out->result, error);
    if (status != SHOAL_OK || out->is_repeat)
        return status;
    if (refusal)
        return error_copy(error, refusal);
    change_function *apply = function_for(op);
    status = edit->has_met_damage
                 ? apply_or_undo(&(attempt){edit, apply, item, &out->result, error})
                 : apply(edit, item, &out->result, error);
    if (status == SHOAL_OK)
        token_record(edit, op, item, &out->result);
    return status;
}

shoal_status change_apply(editor *edit, const operation *op, const void *item,
                          const shoal_error *refusal, change_outcome *out, shoal_error *error)
{
    *out = (change_outcome){0};
    answer first;
    shoal_status status = session_recall(edit, item, &out->is_repeat, &first, error);
    if (status != SHOAL_OK)
        return status;
    if (out->is_repeat) {
        out->result = first.result;
        if (first.status == SHOAL_OK)
            return SHOAL_OK;
        return error_set(error, (shoal_status)first.status, "%.*s", (int)first.message.size,
                         (const char *)first.message.data);
    }

    shoal_error failure;
    status = apply_unless_token_is_known(edit, op, item, refusal, out, &failure);
    if (status != SHOAL_OK) {
        session_record(edit, item, &(answer){status, .message = bytes_of(failure.message)});
        return error_copy(error, &failure);
    }
    session_record(edit, item, &(answer){.result = out->result});
    return SHOAL_OK;
}
