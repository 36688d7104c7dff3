/*
 * What the namespace should hold, as flat lists that are searched from end to end. Each change
 * gives the status that the real one should. A copy of the struct is a snapshot.
 */
#pragma once

#include "src/protocol/names.h"

enum {
    MODEL_NODES_MAX = 512,
    MODEL_PATH_SIZE = 256,
    MODEL_PARTS_MAX = 3,
    MODEL_MULTIPARTS_MAX = 6
};

typedef struct {
    uint32_t first;
    uint32_t end;
} slot_range;

typedef struct {
    char path[MODEL_PATH_SIZE];
    bool is_directory;
    bool is_marker;
    uint64_t serial; /* tells a directory from a later one of its name */
    uint64_t size;
    slot_range slots[MODEL_PARTS_MAX];
    uint8_t version[ID_SIZE]; /* of a file */

    uint64_t removal; /* 0 in the tree. In the trash, the same for all that went together */
    bool is_item;     /* it is what that removal named */
    uint64_t removed_ms;
} model_node;

typedef struct {
    uint64_t bucket; /* its serial */
    char key[MODEL_PATH_SIZE];
    uint8_t id[ID_SIZE];
    model_node parts[MODEL_PARTS_MAX]; /* part 1 first. One that is missing has no path */
} model_multipart;

typedef struct {
    size_t count;
    model_node nodes[MODEL_NODES_MAX];
    size_t multipart_count;
    model_multipart multiparts[MODEL_MULTIPARTS_MAX];
    uint64_t serials;
} name_model;

bool model_is_below(const char *path, const char *directory);

/* Each of these looks only in the tree, and gives NULL if there is none. */
model_node *model_find(name_model *self, const char *path);
model_node *model_bucket_of(name_model *self, const char *path);

shoal_status model_create(name_model *self, const model_node *made, bool overwrite);
shoal_status model_remove(name_model *self, const char *path, bool recursive);
shoal_status model_rename(name_model *self, const char *path, const char *to, bool overwrite);

/* A file, or a marker. The first changes nothing. */
shoal_status model_check_object(name_model *self, const model_node *made, bool overwrite);
shoal_status model_put_object(name_model *self, const model_node *made, bool overwrite);
shoal_status model_remove_object(name_model *self, const char *path, bool is_marker);

shoal_status model_trash(name_model *self, const char *path, bool recursive, uint64_t now_ms);
shoal_status model_restore(name_model *self, const char *path, const char *to);
void model_discard_trash(name_model *self, uint64_t removed_until_ms);
