#include "src/protocol/admin.h"

#include "src/protocol/control.h"

static const wire_field check_item_fields[] = {
    WIRE_FIELD(check_item, all, WIRE_BOOL),
    WIRE_NESTED(check_item, volumes, WIRE_LIST, &wire_number),
    WIRE_FIELD(check_item, check, WIRE_U64),
};
static const wire_schema check_item_schema = WIRE_SCHEMA(check_item, check_item_fields);

static const wire_field check_progress_fields[] = {
    WIRE_FIELD(check_progress, check, WIRE_U64),
    WIRE_FIELD(check_progress, volumes, WIRE_U64),
    WIRE_FIELD(check_progress, volumes_left, WIRE_U64),
    WIRE_FIELD(check_progress, bytes, WIRE_U64),
    WIRE_FIELD(check_progress, bytes_left, WIRE_U64),
    WIRE_FIELD(check_progress, copies_verified, WIRE_U64),
    WIRE_FIELD(check_progress, copies_skipped, WIRE_U64),
    WIRE_FIELD(check_progress, chunks_mended, WIRE_U64),
};
static const wire_schema check_progress_schema = WIRE_SCHEMA(check_progress, check_progress_fields);

static const wire_field check_progress_item_fields[] = {
    WIRE_FIELD(check_progress_item, check, WIRE_U64),
};
static const wire_schema check_progress_item_schema =
    WIRE_SCHEMA(check_progress_item, check_progress_item_fields);

const operation op_check = {"check", &check_item_schema, &check_progress_schema, true};
const operation op_check_progress = {"check_progress", &check_progress_item_schema,
                                     &check_progress_schema, true};

static const wire_field lost_item_fields[] = {
    WIRE_FIELD(lost_item, after, WIRE_U64),
};
static const wire_schema lost_item_schema = WIRE_SCHEMA(lost_item, lost_item_fields);

static const wire_field lost_volume_fields[] = {
    WIRE_FIELD(lost_volume, volume, WIRE_U64),
    WIRE_FIELD(lost_volume, slots, WIRE_BINARY),
    WIRE_FIELD(lost_volume, offline, WIRE_BOOL),
};
static const wire_schema lost_volume_schema = WIRE_SCHEMA(lost_volume, lost_volume_fields);

static const wire_field lost_result_fields[] = {
    WIRE_NESTED(lost_result, volumes, WIRE_LIST, &lost_volume_schema),
    WIRE_FIELD(lost_result, next, WIRE_U64),
};
static const wire_schema lost_result_schema = WIRE_SCHEMA(lost_result, lost_result_fields);

const operation op_lost = {"lost", &lost_item_schema, &lost_result_schema, true};

static const wire_field node_item_fields[] = {
    WIRE_FIELD(node_item, name, WIRE_TEXT),
};
static const wire_schema node_item_schema = WIRE_SCHEMA(node_item, node_item_fields);

static const wire_field drain_progress_fields[] = {
    WIRE_FIELD(drain_progress, draining, WIRE_BOOL),
    WIRE_FIELD(drain_progress, drained, WIRE_BOOL),
    WIRE_FIELD(drain_progress, volumes_left, WIRE_U64),
    WIRE_FIELD(drain_progress, bytes_left, WIRE_U64),
    WIRE_FIELD(drain_progress, problem, WIRE_TEXT),
};
static const wire_schema drain_progress_schema = WIRE_SCHEMA(drain_progress, drain_progress_fields);

static const wire_field replace_disk_result_fields[] = {
    WIRE_NESTED(replace_disk_result, paths, WIRE_LIST, &wire_text),
};
static const wire_schema replace_disk_result_schema =
    WIRE_SCHEMA(replace_disk_result, replace_disk_result_fields);

const operation op_drain = {"drain", &node_item_schema, &drain_progress_schema, true};
const operation op_drain_progress = {"drain_progress", &node_item_schema, &drain_progress_schema,
                                     true};
const operation op_undrain = {"undrain", &node_item_schema, &wire_empty, true};
const operation op_forget = {"forget", &node_item_schema, &wire_empty, true};
const operation op_replace_disk = {"replace_disk", &node_item_schema, &replace_disk_result_schema,
                                   true};
const operation op_adopt_disks = {"adopt_disks", &order_schema, &replace_disk_result_schema, true};

static const wire_field resume_result_fields[] = {
    WIRE_FIELD(resume_result, was_paused, WIRE_BOOL),
};
static const wire_schema resume_result_schema = WIRE_SCHEMA(resume_result, resume_result_fields);

const operation op_resume_reclaim = {"resume_reclaim", &wire_empty, &resume_result_schema,
                                     .alone = true};
