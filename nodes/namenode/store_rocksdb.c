/* How RocksDB is tuned and opened, and what its errors mean. */
#include "nodes/namenode/store_private.h"

#include "src/base/text.h"
#include "src/server/descriptors.h"

#include <stdlib.h>

enum {
    BLOOM_BITS_PER_KEY = 10,
    /* A table is compacted soon if any so many keys in a row include so many deletions. */
    DELETION_WINDOW = 4096,
    DELETION_TRIGGER = 3072,
    /* More than all the usual write buffers together, and so than a journal's batches need. */
    HOLDING_BUFFER_BYTES = 64 << 20,
};

/* The write buffer's size also bounds the journal, and so the time that a restart takes. */
#define WRITE_BUFFER_SIZE "16M"

static const char TUNING[] = "write_buffer_size=" WRITE_BUFFER_SIZE "; max_write_buffer_number=3;"
                             "memtable_whole_key_filtering=true;"
                             "memtable_prefix_bloom_size_ratio=0.02;"
                             "allow_concurrent_memtable_write=false;"
                             /* Most keys go next to the last one with the same letter and ID. */
                             "memtable_insert_with_hint_prefix_extractor=rocksdb.CappedPrefix.9;"
                             "check_flush_compaction_key_order=false;"
                             "compression=kLZ4Compression;"
                             "level_compaction_dynamic_level_bytes=true;"
                             "max_bytes_for_level_base=32M; target_file_size_base=16M;"
                             "bytes_per_sync=1M; allow_fallocate=false;"
                             "max_file_opening_threads=2; avoid_flush_during_shutdown=true;"
                             "max_manifest_file_size=8M; stats_dump_period_sec=0;"
                             "stats_persist_period_sec=0; info_log_level=WARN_LEVEL;"
                             "keep_log_file_num=2; max_log_file_size=1M";

const char STORE_REBUILD_ADVICE[] =
    ". To rebuild the metadata from the DataNodes, stop the NameNode, move "
    "its data_dir aside and run `shoald --recover FILE`";

shoal_status store_status(char *message, shoal_error *error)
{
    /* The C API gives only words. */
    static const struct {
        const char *words;
        shoal_status status;
    } kinds[] = {
        {"Result incomplete", SHOAL_BUSY}, {"No space left", SHOAL_NO_SPACE},
        {"Corruption", SHOAL_CORRUPT},     {"does not exist", SHOAL_CORRUPT},
        {"No such file", SHOAL_CORRUPT},
    };
    if (!message)
        return SHOAL_OK;
    shoal_status status = SHOAL_IO;
    for (size_t i = 0; i < COUNT_OF(kinds) && status == SHOAL_IO; i++)
        if (strstr(message, kinds[i].words))
            status = kinds[i].status;
    error_format(error, status, "the NameNode's database says %s%s",
                 text_quote(bytes_of(message)).text,
                 status == SHOAL_CORRUPT ? STORE_REBUILD_ADVICE : "");
    rocksdb_free(message);
    return status;
}

static void set_table_options(rocksdb_options_t *options, uint64_t cache_bytes)
{
    /* Indexes and filters are in the cache too, in pieces, so memory does not follow file count. */
    rocksdb_block_based_table_options_t *tables = rocksdb_block_based_options_create();
    rocksdb_cache_t *cache = rocksdb_cache_create_lru(cache_bytes);
    rocksdb_block_based_options_set_block_cache(tables, cache);
    rocksdb_block_based_options_set_filter_policy(
        tables, rocksdb_filterpolicy_create_bloom_full(BLOOM_BITS_PER_KEY));
    rocksdb_block_based_options_set_cache_index_and_filter_blocks(tables, true);
    rocksdb_block_based_options_set_pin_l0_filter_and_index_blocks_in_cache(tables, true);
    rocksdb_block_based_options_set_index_type(
        tables, rocksdb_block_based_table_index_type_two_level_index_search);
    rocksdb_block_based_options_set_partition_filters(tables, true);
    rocksdb_block_based_options_set_data_block_index_type(
        tables, rocksdb_block_based_table_data_block_index_type_binary_search_and_hash);
    rocksdb_options_set_block_based_table_factory(options, tables);
    rocksdb_cache_destroy(cache);
    rocksdb_block_based_options_destroy(tables);
}

shoal_status store_rocksdb_open(const store_folder *folder, uint64_t cache_bytes, rocksdb_t **out,
                                shoal_error *error)
{
    char *message = NULL;
    rocksdb_options_t *defaults = rocksdb_options_create();
    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_get_options_from_string(defaults, TUNING, options, &message);
    rocksdb_options_set_max_open_files(options, (int)descriptors_for_files());
    rocksdb_options_set_create_if_missing(options, folder->is_new);
    rocksdb_options_add_compact_on_deletion_collector_factory(options, DELETION_WINDOW,
                                                              DELETION_TRIGGER);
    set_table_options(options, cache_bytes);
    /* Once a table has failed to fit RocksDB refuses every write, and a start needs a few. */
    if (folder->was_short)
        rocksdb_options_set_write_buffer_size(options, HOLDING_BUFFER_BYTES);

    char *path = memory_format("%s/db", folder->path);
    if (!message)
        *out = rocksdb_open(options, path, &message);
    free(path);
    rocksdb_options_destroy(options);
    rocksdb_options_destroy(defaults);
    return store_status(message, error);
}

bool store_rocksdb_resume_tables(rocksdb_t *db)
{
    char *message = NULL;
    rocksdb_set_options(db, 1, (const char *[]){"write_buffer_size"},
                        (const char *[]){WRITE_BUFFER_SIZE}, &message);
    return store_status(message, NULL) == SHOAL_OK;
}
